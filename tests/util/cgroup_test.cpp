// Limits read from mock cgroup file systems.

#include "util/cgroup.hpp"

#include "support/expectations.hpp"

namespace weald::test {
namespace {

class CgroupTest : public testing::Test {
 protected:
  void write_file(const std::string& name, const std::string& text) {
    std::filesystem::create_directories((directory_ / name).parent_path());
    directory_.write(name, text + "\n");
  }

  TemporaryDirectory directory_;
  CgroupFiles files_{directory_ / "membership", directory_ / "mount"};
};

TEST_F(CgroupTest, Version2UsesMinLimitOfHierarchy) {
  write_file("membership", "0::/pod/job");
  write_file("mount/pod/job/cpu.max", "max 100000");
  write_file("mount/pod/job/memory.max", "max");
  EXPECT_EQ(read_cgroup_cpu_limit(files_), std::nullopt);
  EXPECT_EQ(read_cgroup_free_memory(files_), std::nullopt);

  write_file("mount/cpu.max", "800000 100000");
  write_file("mount/pod/cpu.max", "250000 100000");
  EXPECT_EQ(read_cgroup_cpu_limit(files_), 3);

  write_file("mount/pod/memory.max", "1000");
  write_file("mount/pod/memory.current", "900");
  write_file("mount/pod/memory.stat",
             "anon 550\nfile 350\nshmem 50\ninactive_file 200\nactive_file 100");
  EXPECT_EQ(read_cgroup_free_memory(files_), 400);
  write_file("mount/pod/memory.high", "700");
  EXPECT_EQ(read_cgroup_free_memory(files_), 100);
  write_file("mount/pod/memory.high", "500");
  EXPECT_EQ(read_cgroup_free_memory(files_), 0);
}

TEST_F(CgroupTest, Version1ReadsEachControllersOwnHierarchy) {
  write_file("membership", "5:cpuset:/other\n4:cpu,cpuacct:/job\n3:memory:/job");
  write_file("mount/cpu/cpu.cfs_quota_us", "-1");
  write_file("mount/cpu/cpu.cfs_period_us", "100000");
  write_file("mount/cpu/other/cpu.cfs_quota_us", "100000");
  write_file("mount/cpu/other/cpu.cfs_period_us", "100000");
  EXPECT_EQ(read_cgroup_cpu_limit(files_), std::nullopt);
  write_file("mount/cpu/job/cpu.cfs_quota_us", "50000");
  write_file("mount/cpu/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(read_cgroup_cpu_limit(files_), 1);

  write_file("mount/memory/job/memory.limit_in_bytes", "1000");
  write_file("mount/memory/job/memory.usage_in_bytes", "900");
  write_file("mount/memory/job/memory.stat", "inactive_file 5\ntotal_inactive_file 200");
  EXPECT_EQ(read_cgroup_free_memory(files_), 300);
}

}  // namespace
}  // namespace weald::test

// Golden digests of the bags, trees and predictions of each option family. They hash values read
// through the public API, so a new file format version does not change them.

#include <map>

#include "support/expectations.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

/// Computes a 64-bit FNV-1a hash incrementally.
class Digest {
 public:
  template <class T>
  void update_hash(const std::vector<T>& values) {
    for (const std::byte byte : std::as_bytes(std::span(values)))
      hash_ = (hash_ ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
  }

  std::string format_hex() const { return (std::ostringstream() << std::hex << hash_).str(); }

 private:
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

std::string hash_bags(const Forest& forest, const SyntheticDataset& synthetic) {
  const Bags bags(forest, {synthetic.make_targets(), synthetic.weights, synthetic.groups});
  Digest digest;
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index)
    digest.update_hash(bags.counts(tree_index));
  return digest.format_hex();
}

std::string hash_trees(const Forest& forest) {
  Digest digest;
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    for (const TreeNode& node : forest.tree(tree_index)) {
      digest.update_hash(
          std::vector<std::uint64_t>{node.left, node.feature, node.missing_left, node.rows});
      digest.update_hash(std::vector{node.threshold, node.weight});
      digest.update_hash(node.categories);
      digest.update_hash(node.value);
    }
  }
  return digest.format_hex();
}

std::string hash_predictions(const TrainResult& result, const SyntheticDataset& synthetic) {
  const Forest& forest = result.forest;
  Digest digest;
  digest.update_hash(forest.class_count() > 0 ? forest.predict_proba(synthetic.x)
                                              : forest.predict(synthetic.x));
  digest.update_hash(result.oob.value().predictions);
  digest.update_hash(forest.importances());
  return digest.format_hex();
}

/// Returns the lines of digests.txt, keyed by scenario name. Each line has the format "NAME BAGS
/// TREES PREDICTIONS".
std::map<std::string, std::string> load_expected_lines() {
  std::map<std::string, std::string> lines;
  std::ifstream file(WEALD_TEST_DIRECTORY "/golden/digests.txt");
  for (std::string line; std::getline(file, line);) lines[line.substr(0, line.find(' '))] = line;
  return lines;
}

class GoldenDigest : public testing::TestWithParam<Scenario> {};

TEST_P(GoldenDigest, MatchesRecordedDigests) {
  const auto& [name, spec, options] = GetParam();
  const SyntheticDataset synthetic(spec);
  const TrainResult result = train(synthetic.make_dataset(), options);
  EXPECT_EQ(name + ' ' + hash_bags(result.forest, synthetic) + ' ' + hash_trees(result.forest) +
                ' ' + hash_predictions(result, synthetic),
            load_expected_lines()[name]);
}

INSTANTIATE_TEST_SUITE_P(Scenarios, GoldenDigest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weald::test

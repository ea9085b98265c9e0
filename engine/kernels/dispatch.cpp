#include "kernels/dispatch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "weald/error.hpp"

namespace weald {

extern const Kernels kernels_baseline, kernels_avx2, kernels_avx512, kernels_neon;

std::span<const Kernels* const> get_supported_kernels() {
#ifdef __aarch64__
  static constexpr std::array kAllKernels{&kernels_neon};
  return kAllKernels;
#else
  static constexpr std::array kAllKernels {
    &kernels_baseline,
#if WEALD_X86_KERNEL_COUNT > 1
        &kernels_avx2,
#endif
#if WEALD_X86_KERNEL_COUNT > 2
        &kernels_avx512,
#endif
  };
  // __builtin_cpu_supports also checks that the operating system saves the wide registers.
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  const std::size_t supported_count = !has_avx2 ? 1 : !has_avx512 ? 2 : 3;
  return std::span(kAllKernels).first(std::min(supported_count, kAllKernels.size()));
#endif
}

const Kernels& get_active_kernels() {
  const auto supported = get_supported_kernels();
  const char* requested = std::getenv("WEALD_SIMD");  // NOLINT(concurrency-mt-unsafe): only read.
  if (requested == nullptr || *requested == '\0') return *supported.back();
  std::string names;
  for (const Kernels* kernels : supported) {
    if (kernels->name == std::string_view(requested)) return *kernels;
    names += (names.empty() ? "" : ", ") + std::string(kernels->name);
  }
  throw OptionError("WEALD_SIMD is '" + std::string(requested) +
                    "', but this CPU and build support " + names);
}

}  // namespace weald

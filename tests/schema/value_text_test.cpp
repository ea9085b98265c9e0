// The parsers of times and quantities, and type inference for their formats.

#include <ctime>

#include "schema/time_text.hpp"
#include "schema/type_inference.hpp"
#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(TimeText, AgreesWithTheCLibraryAndRoundTrips) {
  Rng rng(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const auto seconds = static_cast<std::time_t>(rng.uniform_int(8'000'000'000)) - 4'000'000'000;
    std::tm fields{};
    gmtime_r(&seconds, &fields);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &fields);
    ASSERT_EQ(parse_timestamp(text.data()), seconds) << text.data();

    const std::int64_t milliseconds =
        seconds * 1000 + static_cast<std::int64_t>(rng.uniform_int(1000));
    const double fractional_seconds = convert_to_seconds(milliseconds, {1, 1000});
    ASSERT_EQ(convert_to_seconds(milliseconds * 1'000'000, {1, 1'000'000'000}), fractional_seconds);
    ASSERT_EQ(parse_timestamp(format_timestamp(fractional_seconds)), fractional_seconds)
        << format_timestamp(fractional_seconds);
    ASSERT_EQ(parse_duration(format_duration(fractional_seconds)), fractional_seconds)
        << format_duration(fractional_seconds);
  }
}

TEST(TimeText, ReadsOffsetsAndRejectsInvalidForms) {
  for (const char* text : {"1970-01-02", "1970-01-02 00:00Z", "1970-01-02T01:30:00+01:30",
                           "1970-01-01 19:00:00.000-0500"})
    EXPECT_EQ(parse_timestamp(text), 86'400) << text;
  for (const char* text : {"2023-02-29", "2024-1-31", "2024-01-31 25:00", "2024-01-31x", "20240131",
                           "2024-01-31 09:61"})
    EXPECT_EQ(parse_timestamp(text), std::nullopt) << text;
  EXPECT_EQ(parse_duration("-1 day, 23:30:00"), -1800);
  EXPECT_EQ(parse_duration("-0:30:00"), -1800);
  EXPECT_EQ(parse_duration("2 days"), 172'800);
  EXPECT_EQ(parse_duration("2 daysx"), std::nullopt);
}

/// Returns the feature inferred from a column that contains make_text(i) four times for each i in
/// [0, 40).
Feature infer_from_pattern(const std::function<std::string(int)>& make_text) {
  std::vector<std::string> texts(160);
  for (int row = 0; row < 160; ++row) texts[row] = make_text(row % 40);
  Diagnostics diagnostics;
  return infer_feature(Column::strings("x", texts), 0, FeatureHint::automatic, {}, diagnostics);
}

TEST(UnitInference, DistinguishesUnitsFromCodes) {
  using Affixes = std::pair<std::string, std::string>;
  for (const Affixes& unit : {Affixes("", "kg"),
                              {"", ".5 km/h"},
                              {"R$ ", ""},
                              {"", "e3 m2"},
                              {"", " sq ft"},
                              {"-\u20ac", ""}}) {
    EXPECT_NE(infer_from_pattern([&](int i) {
                return unit.first + std::to_string(i) + unit.second;
              }).unit,
              "")
        << unit.first << unit.second;
  }
  for (const Affixes& code : {Affixes("A", ""),
                              {"level ", ""},
                              {"", "th"},
                              {"", "+"},
                              {"", "-24"},
                              {"", " Jan"},
                              {"x", "kg"}}) {
    EXPECT_TRUE(infer_from_pattern([&](int i) {
                  return code.first + std::to_string(i) + code.second;
                }).categorical)
        << code.first << code.second;
  }
  EXPECT_TRUE(
      infer_from_pattern([](int i) { return std::to_string(i / 4) + "ABCD"[i % 4]; }).categorical);
  EXPECT_TRUE(infer_from_pattern([](int i) {
                return std::to_string(i) + (i % 2 == 0 ? " High St" : " Mill Rd");
              }).categorical);
}

}  // namespace
}  // namespace weald::test

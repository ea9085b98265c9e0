// The file extension selects the output format, and escaping a field produces a warning.

#include <zlib.h>

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

class OutputFormatTest : public CommandTest {
 protected:
  OutputFormatTest() {
    directory_.write("in.csv", "phone,x,y\n+44 20,1,-ve\n+44 21,5,+ve\n");
    run_for_output("train in.csv --target y --ignore phone --no-bootstrap -o m");
  }

  std::string read_gzip(const std::string& name) const {
    EXPECT_THAT(directory_.read(name), testing::StartsWith("\x1f\x8b"));
    gzFile file = gzopen((directory_ / name).c_str(), "rb");
    std::string text(1 << 20, '\0');
    text.resize(gzfread(text.data(), 1, text.size(), file));
    EXPECT_EQ(gzclose(file), Z_OK);
    return text;
  }
};

TEST_F(OutputFormatTest, EscapesFormulasWithWarningUnlessDisabled) {
  EXPECT_EQ(run_for_output("predict m in.csv --keep phone"),
            "phone,prediction\n'+44 20,'-ve\n'+44 21,'+ve\n");
  EXPECT_THAT(stderr_, HasSubstr("warning: values such as '+ve'"));
  EXPECT_THAT(stderr_, HasSubstr("--no-escape-formulas"));
  EXPECT_EQ(run_for_output("predict m in.csv --keep phone --no-escape-formulas"),
            "phone,prediction\n+44 20,-ve\n+44 21,+ve\n");
  EXPECT_EQ(stderr_, "");
}

TEST_F(OutputFormatTest, SelectsGzipOrTsvByExtension) {
  write_rows("x", 30'000, [](std::ostream& line, int row) { line << row * 0.37; });
  for (const std::string command :
       {"predict m in.csv --proba --keep x", "explain m in.csv --class=+ve"}) {
    std::string expected = run_for_output(command);
    run_for_output(command + " -o p.csv.gz");
    EXPECT_TRUE(read_gzip("p.csv.gz") == expected);
    std::ranges::replace(expected, ',', '\t');
    run_for_output(command + " -o p.TSV");
    EXPECT_TRUE(directory_.read("p.TSV") == expected);
  }
}

TEST_F(OutputFormatTest, RejectsTheExtensionOfAnotherFormat) {
  for (const std::string command :
       {"predict m in.csv -o p.parquet.gz", "predict m in.csv -o p.csv.xz",
        "explain m in.csv -o p.json.gz", "train in.csv --target y -o p.onnx",
        "train in.csv --target y -o p.weald.gz", "prepare in.csv --target y -o p.parquet",
        "report m in.csv -o p.pdf"}) {
    EXPECT_THAT(run_for_error(2, command), HasSubstr("has the extension"));
    EXPECT_FALSE(std::filesystem::exists(directory_ / command.substr(command.rfind(' ') + 1)));
  }
}

}  // namespace
}  // namespace weald::test

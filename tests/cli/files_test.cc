#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/files/inputs.h"
#include "client/cli/files/json.h"

namespace gradport::client {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

class FilesTest : public ::testing::Test {
 protected:
  void SetUp() override {
    folder_ = ::testing::TempDir() + "gradport-files-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Write(const std::string& name, const std::string& bytes) {
    std::string path = folder_ + "/" + name;
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  // The arrays as JSON, which shows their types too, or the error.
  std::string Read(const std::vector<std::string>& flags, const Names& names,
                   const InputOptions& options = {}) {
    const absl::StatusOr<Contents> contents = ReadInputs(flags, names, names, options);
    if (!contents.ok())
      return absl::StrReplaceAll(contents.status().message(), {{folder_ + "/", ""}});
    last_ = *contents;
    std::vector<std::string> arrays;
    for (const auto& [name, array] : last_.arrays) arrays.push_back(ToJson(array).dump());
    return absl::StrJoin(arrays, " ");
  }
  std::string Csv(const std::string& text, const Names& names = {"x", "y"}) {
    return Read({Write("t.csv", text)}, names);
  }
  std::string Matrix(const std::string& text, const std::string& columns = "") {
    return Read({"X=" + Write("t.csv", text) + columns}, {"X"});
  }
  std::string JsonX(const std::string& value) {
    return Read({Write("t.json", "{\"x\": " + value + "}")}, {"x"});
  }
  const Contents& last() const { return last_; }

 private:
  std::string folder_;
  Contents last_;
};

TEST_F(FilesTest, ReadsTablesHoweverTheyAreSaved) {
  for (const char* text : {
           "x,y\n1.5,2\n-3.25,4\n",
           "x,y\n1.5,2\n-3.25,4",
           "\xEF\xBB\xBFx,y\r\n1.5,2\r\n-3.25,4\r\n",
           "x,y\r1.5,2\r-3.25,4\r",
           "\"x\",\"y\"\n\"1.5\",\"2\"\n\"-3.25\",\"4\"\n",
           " x , \"y \"\n 1.5 , +2\n-325e-2, 4\n",
           "x;y\n1,5;2\n-3,25;4\n",
           "x;y\n1.5;2\n-3.25;4\n",
           "x\ty\n1,5\t2\n-3,25\t4\n",
           "x,y\n\"1,5\",2\n\"-3,25\",4\n",
           "\n\nx,y\n1.5,2\n\n  \n-3.25,4\n,\n,\n\n",
           "Survey\n\nx,y\n1.5,2\n-3.25,4\n",
           "Survey,\n,\nx,y\n1.5,2\n-3.25,4\n",
           "Survey, second wave\nx;y\n1,5;2\n-3,25;4\n",
           "sep=;\nx;y\n1,5;2\n-3,25;4\n",
           "Exported,today\nBy,someone\nx,y\n1.5,2\n-3.25,4\n",
           "Year,2024,\nx,y,z\n1.5,2,a\n-3.25,4,b\n",
           "\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",-3.25,4\n",
           "\"x\",\"y\"\n\"1\",1.5,2\n\"2\",-3.25,4\n",
           "x\ty\nMazda\t1.5\t2\nFiat\t-3.25\t4\n",
           "x,y,\n1.5,2,\n-3.25,4,\n",
           "x,y\n1.5,2,\n-3.25,4,\n",
           "x y\n1.5 2\n-3.25 4\n",
           "# x y\n1.5e+00 2\n-3.25e+00 4\n",
           "# Run 7, second try\r\n#\r\n# x, y\r\n   1.50    2\r\n  -3.25    4 \r\n# The end\r\n",
           "# x,y\n1.5,2\n# x,y\n-3.25,4\n",
           "# x y\n1.5,2\n-3.25,4\n",
           "# x\ty\n1.5\t2\n-3.25\t4\n",
           "# of visits,x,y\n7,1.5,2\n8,-3.25,4\n",
           "id,x,y\n1,1.5,2\n# 2,-3.25,4\n",
           "x,note,note,y\n1.5,\"a, \"\"b\"\"\nc;d\",5\" disk,2\n-3.25,#REF!,\xE9,4\n",
       }) {
    EXPECT_EQ(Csv(text), "[1.5,-3.25] [2,4]") << text;
    EXPECT_EQ(Matrix(text, ":y,x"), "[[2.0,1.5],[4.0,-3.25]]") << text;
  }
}

TEST_F(FilesTest, RefusesTablesThatCouldBeMisread) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "t.csv: the file is empty"},
      {std::string("\xFF\xFEx\0,\0y\0", 8), "save it as UTF-8"},
      {"x,y\n1,2\n3\n5,6\n", "line 3 has 1 cells, but the header on line 1 has 2"},
      {"x,y\r\n1,2\r\n\r\n3,4,5\r\n5,6\r\n", "line 4 has 3 cells"},
      {"x,y\n7,5,2\n3,25,4\n", "line 2 has 3 cells"},
      {"x,n,y\n1,\"a\nb\",2\n3,c,oops\n4,d,5\n", R"(line 4, column y: "oops" is not a number)"},
      {"x,n,y\n1,\"a,2\n3,\"b\",4\n", "line 2: a quoted cell does not end"},
      {"x,y\n1,2\n3,\"4\n", "line 3: a quoted cell does not end"},
      {"x,y\ncm,kg\n1,2\n", R"(line 2, column x: "cm" is not a number)"},
      {"x,y\n#DIV/0!,2\n", "is a spreadsheet error"},
      {"x,y\n\"1,234.5\",2\n", "is not a plain number"},
      {"x,y\n12%,2\n13%,2\n", "is not a plain number"},
      {"x,y\n\u22123,2\n", "is not a plain number"},
      {"x,y\n\"1,234\",2\n", "a decimal mark or a thousands separator"},
      {"x;y\n1.234;2\n", "a decimal mark or a thousands separator"},
      {"x\ty\n1.234\t2,5\n", "a decimal mark or a thousands separator"},
      {"x;y\n1.5;2\n2,5;3\n", R"("2,5" has a comma, but "1.5" on line 2 has a point)"},
      {"x,y\n9223372036854775808,2\n", "too large for an integer"},
      {"x,y\na,1\nZ\xFCrich,2\nb\xE9,3\n",
       "line 3, column x: \"Z\uFFFDrich\" is not UTF-8 text. Save"},
      {"x,y\na,1\ncaf\xE9,2\n", "line 3, column x: \"caf\uFFFD\" is not UTF-8"},
      {"x,y\n\xED\xA0\x80,1\n", "is not UTF-8"},
      {"x,y\n1,2\n\xA3"
       "5,3\n",
       "is not UTF-8"},
      {"# x y\n1 2\n3\n4 5\n", "line 3 has 1 cells"},
      {"x,y,x\n1,2,3\n", R"(two columns are named "x")"},
      {"X,y\n1,2\n", "needs \"x\", which no --inputs gives\n  t.csv has \"X\", \"y\""},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Csv(text), HasSubstr(message)) << text;
}

TEST_F(FilesTest, ColumnsKeepTheirTypes) {
  EXPECT_EQ(Csv("x,y\nTRUE,9007199254740993\nfalse,-1\n"), "[true,false] [9007199254740993,-1]");
  EXPECT_EQ(Csv("x,y\n1.0,Inf\n2,-Inf\n"), R"([1.0,2.0] ["inf","-inf"])");
  EXPECT_EQ(Csv("x;y\n1,234;0,5\n"), "[1.234] [0.5]");
}

TEST_F(FilesTest, TextBecomesCodesInSortedOrder) {
  EXPECT_EQ(Csv("x,y\nwest,18-24\neast,65+\nwest,7\n"), "[1,0,1] [0,1,2]");
  EXPECT_THAT(last().labels, ElementsAre(Pair("x", ElementsAre("east", "west")),
                                         Pair("y", ElementsAre("18-24", "65+", "7"))));
}

TEST_F(FilesTest, LabelsDoNotPassForNames) {
  EXPECT_THAT(Csv("g,v\nx,1\ny,2\n"), HasSubstr(R"(needs "x", "y")"));
}

TEST_F(FilesTest, MissingCellsAreNanAndAreReported) {
  EXPECT_EQ(Csv("x,y,z\n1,b,\nNA,a,1\n,,2\n"), R"([1.0,"nan","nan"] [1.0,0.0,"nan"])");
  EXPECT_THAT(last().missing,
              ElementsAre(HasSubstr("line 3, column x has no value (the first of 2)"),
                          HasSubstr("line 4, column y has no value")));
}

TEST_F(FilesTest, ADotOrAQuotedNaIsMissingOnlyAmongNumbers) {
  EXPECT_EQ(Csv("x,y\n.,\"NA\"\n.,\"2.5\"\n7,.\n"), R"(["nan","nan",7.0] ["nan",2.5,"nan"])");
  EXPECT_THAT(last().missing,
              ElementsAre(HasSubstr("line 2, column x has no value (the first of 2)"),
                          HasSubstr("line 2, column y has no value (the first of 2)")));
  EXPECT_EQ(Csv("x,y\n.,TRUE\n.,.\n"), R"(["nan","nan"] [1.0,"nan"])");
  EXPECT_EQ(Matrix("1,.\n3,4\n"), R"([[1.0,"nan"],[3.0,4.0]])");

  EXPECT_EQ(Csv("x,y\n\"NA\",.\n\"ZA\",a\nNA,\"null\"\n\"\",a\n"),
            R"([0.0,1.0,"nan","nan"] [0,1,2,1])");
  EXPECT_THAT(last().labels, ElementsAre(Pair("x", ElementsAre("NA", "ZA")),
                                         Pair("y", ElementsAre(".", "a", "null"))));
  EXPECT_THAT(last().missing,
              ElementsAre(HasSubstr("line 4, column x has no value (the first of 2)")));
}

TEST_F(FilesTest, LabelsKeepTheCodesOfAFit) {
  const std::string fit = Write("fit.json", R"({"converged": true, "estimate": {},
                                                "labels": {"x": ["ZA", "NA", "07"], "y": ["a"]}})");
  const auto read = [&](const std::string& text) {
    return Read({fit, Write("t.csv", text)}, {"x", "y"});
  };
  EXPECT_EQ(read("x,y\n\"NA\",a\nNA,\"NA\"\n07,a\n"), R"([1.0,"nan",2.0] [0.0,"nan",0.0])");
  EXPECT_THAT(last().arrays.at("x").legend()->labels, ElementsAre("ZA", "NA", "07"));
  EXPECT_THAT(read("x,y\nZA,a\n7,a\n"),
              HasSubstr(R"(line 3, column x: "7" is a label that the fit)"));
  EXPECT_THAT(read("x,y\nZA,b\nZA,b\n"),
              HasSubstr(R"(line 2, column y: "b" is a label that the fit)"));
}

TEST_F(FilesTest, TwoSpellingsOfANumberAreReported) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"007\n8\n7", R"("007" and "7")"},        {"7\nNA\n07", R"("07" and "7")"},
      {"007\n07", R"("007" and "07")"},         {"-01\n-1", R"("-01" and "-1")"},
      {"003.1\n03.1", R"("003.1" and "03.1")"}, {"0\n00", R"("0" and "00")"}};
  for (const auto& [cells, both] : cases) {
    Csv("x\n" + cells, {"x"});
    EXPECT_THAT(last().warnings,
                ElementsAre(HasSubstr("column x: " + both + " are read as the same")));
  }
  EXPECT_EQ(Matrix("x,y\n07,0.5\n7,1\n"), "[[7.0,0.5],[7.0,1.0]]");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr(R"(column x: "07" and "7")")));
  EXPECT_EQ(Csv("x,y\n007,09\n007,09\n8,100\n"), "[7,7,8] [9,9,100]");
  EXPECT_THAT(last().warnings, IsEmpty());
  EXPECT_EQ(Csv("x\n07\n7\na\nb\nc\n", {"x"}), "[0,1,2,3,4]");
}

TEST_F(FilesTest, WholeNumbersThatAFloatRoundsAreReported) {
  const auto rounded = ElementsAre(HasSubstr("9007199254740993\" is past 2^53"));
  for (const char* rest : {"9007199254740993,1\nNA,2", "-9007199254740993,1\n0.5,2",
                           "1.5,1\n99999007199254740993,2"}) {
    Csv(absl::StrCat("x,y\n", rest));
    EXPECT_THAT(last().warnings, rounded) << rest;
  }
  Matrix("x,y\n9007199254740993,1.5\n");
  EXPECT_THAT(last().warnings, rounded);
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("line 2, column x")));
  Csv("x,y\n9007199254740993.0,1\n");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("is past 2^53")));
  for (const char* list : {"[9007199254740993, null]", "[0.5, 18446744073709551615]"}) {
    JsonX(list);
    EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("is past 2^53"))) << list;
  }

  EXPECT_EQ(Matrix("x,y\n9007199254740993,1\n"), "[[9007199254740993,1]]");
  EXPECT_THAT(last().warnings, IsEmpty());
  Csv("x,y\n9007199254740992,6.02e23\nNA,1\n");
  EXPECT_THAT(last().warnings, IsEmpty());
}

TEST_F(FilesTest, AFirstRowThatCountsIsDataUnlessItIsSaidToBeAHeader) {
  const auto read = [&](const std::string& text, std::optional<bool> header) {
    return Read({"X=" + Write("t.csv", text)}, {"X"}, {.numbered_header = header});
  };
  for (const char* text : {"0,1,2\n5,6,7\n", "0;1\n5;6\n", "0\n5\n", ",0\n0,5\n"}) {
    const std::string as_data = read(text, false);
    EXPECT_THAT(last().warnings, IsEmpty());
    EXPECT_EQ(read(text, std::nullopt), as_data);
    EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("--numbered-header"))) << text;
    EXPECT_EQ(last().arrays.at("X").shape()[0], 2);
    EXPECT_THAT(read(text, true), ::testing::StartsWith("[[5"));
    EXPECT_THAT(last().warnings, IsEmpty());
  }
  EXPECT_EQ(Matrix("0,1\n5,6\n", ":1,0"), "[[6,5]]");
  EXPECT_EQ(read("0,2\n5,6\n", true), "[[0,2],[5,6]]");
}

TEST_F(FilesTest, ArraysCarryTheirLegends) {
  const std::string text = "x,y\nwest,1.5\nNA,2\neast,3\n";
  Csv(text);
  EXPECT_THAT(last().arrays.at("x").legend()->labels, ElementsAre("east", "west"));
  EXPECT_EQ(last().arrays.at("y").legend(), nullptr);
  Matrix(text, ":y,x");
  EXPECT_THAT(last().arrays.at("X").legend()->columns,
              ElementsAre(FieldsAre("y", IsEmpty()), FieldsAre("x", ElementsAre("east", "west"))));
  Matrix("1,2\n");
  EXPECT_EQ(last().arrays.at("X").legend(), nullptr);
}

TEST_F(FilesTest, WhatIsSkippedIsReported) {
  EXPECT_EQ(Csv("x,y\n1,2\n,\n3,4\n"), "[1,3] [2,4]");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("skipped, from line 3")));
  EXPECT_EQ(Csv("x,y\n1,2\n,\n"), "[1] [2]");
  EXPECT_THAT(last().warnings, IsEmpty());
  EXPECT_EQ(Matrix("1o,2\n3,4\n"), "[[3,4]]");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("line 1 mixes words and numbers")));
  EXPECT_EQ(Matrix("1,\n3,\n"), "[[1],[3]]");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("after column 1 are left out")));
  EXPECT_EQ(Csv("x,y\n"), "[] []");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("no rows")));
}

TEST_F(FilesTest, WhatIsProbablyNotMeantIsKeptAndReported) {
  EXPECT_EQ(Csv("x,y\nwest,1\nWest,2\n"), "[1,0] [1,2]");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr(R"("West" and "west" count as different)")));
  EXPECT_EQ(Csv("name,x,y\na,1,2\nb,3,4\nTotal,4,6\n"), "[1,3,4] [2,4,6]");
  EXPECT_THAT(last().warnings, ElementsAre(HasSubstr("line 4 looks like a row of totals")));
}

TEST_F(FilesTest, TablesOfOneColumn) {
  EXPECT_EQ(Csv("x\n1,5\n2,5\n\n", {"x"}), "[1.5,2.5]");
  EXPECT_EQ(Csv("Heights\n\nx\n1.5\n2\n", {"x"}), "[1.5,2.0]");
  EXPECT_EQ(Csv("\"x\"\n\"1\",5\n\"2\",7\n", {"x"}), "[5,7]");
  EXPECT_EQ(Csv("x\n1\n\"\"\n3\n", {"x"}), R"([1.0,"nan",3.0])");
  EXPECT_EQ(Csv("x\nb\na\n", {"x"}), "[1,0]");
  EXPECT_THAT(Csv("x\n1\n\n3\n", {"x"}), HasSubstr("line 3 is blank"));
  EXPECT_EQ(Csv("# x\n1.5e+00\n2.0e+00\n# The end\n", {"x"}), "[1.5,2.0]");
  EXPECT_EQ(Matrix("full name\nBo Li\nAl Wu\n"), "[[1],[0]]");
  EXPECT_THAT(Csv("x\n1 234\n5 678\n", {"x"}), HasSubstr("is not a plain number"));
}

TEST_F(FilesTest, WholeTablesAsMatrices) {
  for (const char* text :
       {"1,2\n3,4\n", "a,b\n1,2\n3,4\n", "Title\n1;2\n3;4\n", ",a,b\n0,1,2\n1,3,4\n",
        ",0,1\n0,1,2\n1,3,4\n", "1;2;\n3;4;\n", "Title,\na,b\n1,2\n3,4\n", "1 2\n3 4\n",
        "# My own notes\n1 2\n3 4\n", "# Notes\n1,2\n3,4\n", "# 2 2\n1 2\n3 4\n",
        "# a, b, c\n# a,b\n1,2\n3,4\n"}) {
    EXPECT_EQ(Matrix(text), "[[1,2],[3,4]]") << text;
  }
  EXPECT_EQ(Matrix("1,5;2\n3;4\n"), "[[1.5,2.0],[3.0,4.0]]");
  EXPECT_EQ(Matrix("1,\n3,4\n"), R"([[1.0,"nan"],[3.0,4.0]])");
  EXPECT_EQ(Matrix("1\n2\n"), "[[1],[2]]");
  EXPECT_THAT(Matrix("1,2\n3,4,5\n6,7,8\n"), HasSubstr("line 2 has 3 cells, but line 1 has 2"));
  EXPECT_THAT(Matrix("a\n1,2\n3,4\n"), HasSubstr("could head one column with decimal commas"));
  EXPECT_THAT(Matrix("a,b\n1,2\n", ":a,c"), HasSubstr(R"(no column is named "c")"));
  EXPECT_THAT(Matrix("a,H\xF6he\n1,2\n"), HasSubstr("line 1: the name \"H\uFFFDhe\" is not UTF-8"));
  EXPECT_THAT(Matrix("a,H\xF6he\n1,2\n", ":Höhe"), HasSubstr("is not UTF-8"));
  // This name also has the form of a spreadsheet's error.
  EXPECT_THAT(Matrix("a,#\xBFNOMBRE?\n1,2\n"),
              HasSubstr("the name \"#\uFFFDNOMBRE?\" is not UTF-8"));
  EXPECT_EQ(Matrix("a,H\xF6he\n1,2\n", ":a"), "[[1]]");
  EXPECT_EQ(Matrix("# of visits,#\n1,2\n", ":#,# of visits"), "[[2,1]]");
  EXPECT_EQ(Matrix("# of visits;a\n# 1;2\n", ":a"), "[[2]]");
  EXPECT_EQ(Matrix("#,a\n1,2\n"), "[[1,2]]");
}

TEST_F(FilesTest, LongTablesReadBackExactly) {
  std::mt19937_64 random(1);
  std::vector<double> values(20'000);
  std::string text = "note;x\r\n";
  for (double& value : values) {
    value = std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 400) - 200);
    const std::string number = absl::StrReplaceAll(absl::StrFormat("%.17g", value), {{".", ","}});
    absl::StrAppend(&text, random() % 2 == 0 ? "\"a;\r\n\"\"b\"" : "c\"d", ";", number, "\r\n");
  }
  Csv(text, {"x"});
  EXPECT_EQ(last().arrays.at("x").elements<double>(), absl::MakeConstSpan(values));
}

TEST_F(FilesTest, JsonReadsBackAsItIsWritten) {
  for (const char* value :
       {"3", "3.0", "true", "[]", "[[],[]]", "[[1,2],[3,9007199254740993]]", "[false,true]",
        R"([0.1,"inf","-inf","nan",-0.0,5e-324,1.7976931348623157e+308])",
        R"([{"re":1.0,"im":"-inf"}])"}) {
    EXPECT_EQ(JsonX(value), value);
  }
  EXPECT_EQ(JsonX("[1, 2e0, true]"), "[1.0,2.0,1.0]");
  EXPECT_EQ(JsonX(R"([1, {"re": 2, "im": 3}])"), R"([{"re":1.0,"im":0.0},{"re":2.0,"im":3.0}])");
  EXPECT_EQ(JsonX(R"({"shape": [2, 1], "fill": 0.5})"), "[[0.5],[0.5]]");
  EXPECT_EQ(JsonX("[1, null]"), R"([1.0,"nan"])");
  EXPECT_THAT(last().missing, ElementsAre(HasSubstr("x[1] has no value")));
}

TEST_F(FilesTest, JsonErrorsNameThePlace) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[[1, 2], [3]]", "x[1] is a list of 1, but the first at its depth is a list of 2"},
      {"[1, [2]]", "x[1] is a list of 1, where a number"},
      {R"([1, "2"])", R"(x[1] is "2", where a number)"},
      {R"({"re": 1})", "x is an object"},
      {"9223372036854775808", "too large for an integer"},
      {R"(1, "x": 2)", R"("x" is given twice)"},
      {"[1,\n NaN]", R"(Write non-finite numbers as "nan")"},
      {"[1,\n 2,]", "line 2, column 4"},
      {R"({"shape": [-1], "fill": 0})", "must be a list of sizes"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "more than 16 axes"},
  };
  for (const auto& [value, message] : cases) EXPECT_THAT(JsonX(value), HasSubstr(message));
}

TEST_F(FilesTest, JsonMayBeAFit) {
  const std::string fit = R"({"converged": true, "value": 1, "estimate": {"x": [2.5]}})";
  EXPECT_EQ(Read({Write("fit.JSON", "\xEF\xBB\xBF" + fit)}, {"x"}), "[2.5]");
}

TEST_F(FilesTest, ANameMayBeGivenOnce) {
  const std::string first = Write("a=1.csv", "id,x\n1,2\n");
  EXPECT_EQ(Read({first, Write("b.csv", "id,y\n1,3\n")}, {"x", "y"}), "[2] [3]");
  EXPECT_EQ(Read({first, Write("b.json", R"({"x": 1})")}, {"x"}),
            R"("x" is given twice: by b.json and by a=1.csv)");
}

std::string Npy(const std::string& type, const std::string& order, const std::string& shape,
                const std::string& data) {
  const std::string header =
      absl::StrFormat("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", type, order, shape);
  return absl::StrCat("\x93NUMPY\x01", std::string{0, static_cast<char>(header.size()), 0}, header,
                      data);
}

// cli_test.py reads files that NumPy itself wrote.
TEST_F(FilesTest, NpyIsCheckedBeforeItIsBelieved) {
  const auto read = [&](const std::string& bytes) {
    return Read({"x=" + Write("x.npy", bytes)}, {"x"});
  };
  EXPECT_EQ(read(Npy("'|i1'", "True", "(2, 2)", "\1\2\3\xFF")), "[[1,3],[2,-1]]");
  EXPECT_EQ(read(Npy("'>u2'", "False", "()", "\1\2")), "258");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not a .npy file"},
      {"PK\3\4 and more", "numpy.savez"},
      {Npy("'<f8'", "False", "(1000000000000,)", "1234"), "cut short"},
      {Npy("'<f8'", "False", "(4611686018427387904, 4)", ""), "impossibly large"},
      {Npy("'<f8'", "False", "(-1,)", ""), "header is damaged"},
      {Npy("'|u1'", "False", "(1,)", "123"), "2 bytes follow"},
      {Npy("'<u8'", "False", "(1,)", std::string(8, '\xFF')), "too large for int64"},
      {Npy("'|O'", "False", "(1,)", ""), R"(its type is "|O")"},
      {Npy("[('a', '<f8')]", "False", "(1,)", ""), "records"},
  };
  for (const auto& [bytes, message] : cases) EXPECT_THAT(read(bytes), HasSubstr(message));
}

}  // namespace
}  // namespace gradport::client

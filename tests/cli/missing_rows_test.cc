#include "client/cli/files/missing_rows.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "client/cli/files/inputs.h"
#include "client/cli/files/json.h"

namespace gradport::client {
namespace {

using ::testing::ElementsAre;

class MissingRowsTest : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string File(const std::string& name, const std::string& text) {
    std::ofstream(folder_ + "/" + name) << text;
    return folder_ + "/" + name;
  }

 private:
  std::string folder_ = ::testing::TempDir() + "gradport-rows-XXXXXX";
};

TEST_F(MissingRowsTest, ColumnsGetTheirTypesBack) {
  const std::string table = File("t.csv",
                                 "x,n,ok,g,unused\n"
                                 "1.0,1,TRUE,c,\n"
                                 "NA,2,TRUE,a,\n"
                                 "3.0,,FALSE,b,\n"
                                 "4.0,4,NA,b,\n"
                                 "5.0,5,TRUE,,\n"
                                 "6.0,6,FALSE,b,\n"
                                 "7.0,7,TRUE,b,\n");
  const std::string rest = File("t.json", R"({"W": [[1, 1], [2, 2], [3, 3], [4, 4], [5, 5], [6, 6],
                                                    [7, null]], "by_group": [1, null]})");
  const Names names = {"x", "n", "ok", "g", "X", "W", "by_group"};
  Contents contents = ReadInputs({table, "X=" + table + ":n,ok", rest}, names, names).value();
  const std::vector<bool> kept = DropMissingRows(names, contents);
  EXPECT_THAT(kept, ElementsAre(true, false, false, false, false, true, false));
  DropUnusedLabels(names, false, contents);
  EXPECT_EQ(ToJson(contents.arrays).dump(),
            R"({"W":[[1,1],[6,6]],"X":[[1,1],[6,0]],"by_group":[1.0,"nan"],"g":[1,0],"n":[1,6],)"
            R"("ok":[true,false],"x":[1.0,6.0]})");
  EXPECT_THAT(contents.labels["g"], ElementsAre("b", "c"));
  EXPECT_THAT(contents.arrays["g"].legend()->labels, ElementsAre("b", "c"));
  for (const char* matrix : {"W", "X"}) {
    const Json whole = ToJson(WithDroppedRows(contents.arrays[matrix], kept));
    EXPECT_EQ(whole.size(), 7);
    EXPECT_EQ(whole[4].dump(), R"(["nan","nan"])");
    EXPECT_EQ(whole[5][0], 6);
  }
}

TEST_F(MissingRowsTest, ColumnsMayKeepSharingTheirCodes) {
  const std::string table = File("t.csv", "home,away,y\na,b,\nb,c,1\nc,a,2\nd,d,\n");
  const Names names = {"home", "away", "y"};
  Contents contents = ReadInputs({table}, names, names).value();
  DropMissingRows(names, contents);
  DropUnusedLabels(names, true, contents);
  EXPECT_EQ(ToJson(contents.arrays).dump(), R"({"away":[2,0],"home":[1,2],"y":[1,2]})");
  EXPECT_THAT(contents.labels["away"], ElementsAre("a", "b", "c"));
}

TEST_F(MissingRowsTest, NewLabelsFollowTheFittedOnes) {
  const InputOptions options = {.extended = {"g"}, .fit = FitRecord{{{"g", {"m", "8"}}}}};
  const std::string table = File("t.csv", "g,x\n8,1\n7,1\na,1\n.,1\nm,1\n7,1\n");
  Contents contents = ReadInputs({table}, {"g"}, {"g"}, options).value();
  EXPECT_EQ(ToJson(contents.arrays["g"]).dump(), R"([1.0,2.0,3.0,"nan",0.0,2.0])");
  EXPECT_THAT(contents.labels["g"], ElementsAre("m", "8", "7", "a"));
}

}  // namespace
}  // namespace gradport::client

// Design matrices and log likelihoods against R's, which reference.R prints.

#include <cstdio>
#include <set>

#include "absl/strings/str_split.h"
#include "tests/formula/fixture.h"

namespace gradport::formula {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

std::vector<Strings> LinesOfR() {
  // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed.
  FILE* pipe = popen("Rscript tests/formula/reference.R", "r");
  std::string text;
  for (int byte = 0; (byte = fgetc(pipe)) != EOF;) text += static_cast<char>(byte);
  EXPECT_EQ(pclose(pipe), 0) << "this needs R, with survival, MASS and glmmTMB";
  std::vector<Strings> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    lines.push_back(absl::StrSplit(line, '\t'));
  return lines;
}

Numbers NumbersFrom(const Strings& line, size_t first) {
  Numbers numbers;
  for (size_t k = first; k < line.size(); ++k) numbers.push_back(std::stod(line[k]));
  return numbers;
}

class SlowAgainstR : public FormulaTest {
 protected:
  void AddColumn(const Strings& line) {
    if (line[2] != "character") {
      const std::map<std::string, DType> types = {
          {"numeric", DType::kFloat64}, {"integer", DType::kInt64}, {"logical", DType::kBool}};
      return table_.AddNumbers(line[1], NumbersFrom(line, 3), types.at(line[2]));
    }
    const std::set<std::string> labels(line.begin() + 3, line.end());
    Numbers codes;
    for (size_t k = 3; k < line.size(); ++k)
      codes.push_back(std::distance(labels.begin(), labels.find(line[k])));
    table_.AddText(line[1], codes, {labels.begin(), labels.end()});
  }

  void Check(absl::Span<const Strings> lines) {
    Strings given = lines[0];
    SCOPED_TRACE(testing::PrintToString(given));
    given.resize(7);
    ASSERT_TRUE(Load({given[1], given[2], given[3], given[4], given[5], given[6]}));
    SCOPED_TRACE(written_.text);
    Strings names, aliased;
    std::map<std::string, Numbers> estimates;
    for (const Strings& line : lines.subspan(1)) {
      if (line[0] == "aliased") {
        aliased.push_back(line[1]);
      } else if (line[0] == "design") {
        Numbers column = Column(names.emplace_back(line[1]));
        if (column.size() == 1) column.resize(line.size() - 2, column[0]);
        EXPECT_THAT(column, Pointwise(DoubleNear(1e-11), NumbersFrom(line, 2))) << line[1];
      } else if (line[0] == "estimate") {
        estimates[line[1]] = NumbersFrom(line, 2);
        if (!std::set<std::string>{"sigma", "dispersion", "shape", "df"}.contains(line[1]))
          names.push_back(line[1]);
      } else if (line[0] == "log_likelihood") {
        EXPECT_NEAR(At(model_.result, estimates)[0], std::stod(line[1]), 1e-8);
      } else if (line[0] == "response") {
        EXPECT_THAT(At(Output(written_.response_output), estimates),
                    Pointwise(DoubleNear(1e-10), NumbersFrom(line, 1)));
      }
    }
    EXPECT_EQ(Names(), names);
    if (estimates.empty()) {
      EXPECT_EQ(written_.aliased, aliased);
    }
  }
};

TEST_F(SlowAgainstR, DesignMatricesAndLikelihoods) {
  const std::vector<Strings> lines = LinesOfR();
  auto next = lines.begin();
  for (; next != lines.end() && next->front() == "column"; ++next) AddColumn(*next);
  int cases = 0;
  for (; next != lines.end(); ++cases) {
    const auto first = next;
    next =
        std::find_if(first + 1, lines.end(), [](const Strings& line) { return line[0] == "case"; });
    Check({&*first, static_cast<size_t>(next - first)});
  }
  EXPECT_GT(cases, 100);
}

}  // namespace
}  // namespace gradport::formula

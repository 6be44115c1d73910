// Builds model text over named arrays, and runs it in the reference interpreter.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/language/build.h"
#include "core/language/parser.h"
#include "tests/reference/interpreter.h"
#include "tests/support/arrays.h"

namespace gradport {

class ModelTest : public testing::Test {
 protected:
  void Data(const std::string& name, const Shape& shape, absl::Span<const double> values,
            DType dtype = DType::kFloat64) {
    arrays_[name] = MakeArray(shape, values, dtype);
    options_.data[name] = {dtype, shape};
  }

  void Argument(const std::string& name, const Shape& shape, absl::Span<const double> values,
                DType dtype = DType::kFloat64) {
    arrays_[name] = MakeArray(shape, values, dtype);
    options_.arguments[name] = {dtype, shape};
  }

  absl::StatusOr<BuiltModel> TryBuild(const std::string& text) {
    options_.evaluate = [this](Value value) {
      ++evaluations_;
      return Run(value);
    };
    GP_ASSIGN_OR_RETURN(const FlatGraph flat, Parse(text));
    return Build(flat, options_);
  }

  BuiltModel Built(const std::string& text) { return TryBuild(text).value(); }
  HostArray Run(Value value) { return reference::Interpret({value}, arrays_).values[0]; }
  HostArray Result(const std::string& text) { return Run(Built(text).result); }
  double Number(const std::string& text) { return Result(text).DoubleAt(0); }

  // Why the model is refused, or else its first failed check; empty when all is well.
  std::string Error(const std::string& text) {
    const absl::StatusOr<BuiltModel> model = TryBuild(text);
    if (!model.ok()) {
      EXPECT_TRUE(absl::IsInvalidArgument(model.status()));
      return std::string(model.status().message());
    }
    const auto failures = reference::Interpret({model->result}, arrays_).failures;
    if (failures.empty()) return "";
    return absl::StrCat(failures[0].check.place, ": ", failures[0].check.requirement, " [",
                        failures[0].position, "] ", failures[0].shown);
  }

  // Each text must give the array that its partner writes out.
  void ExpectResults(const std::vector<std::pair<std::string, std::string>>& cases) {
    for (const auto& [text, expected] : cases) {
      ASSERT_EQ(Error(text), "") << text;
      EXPECT_TRUE(ArraysNear(Result(text), Result(expected))) << text;
    }
  }

  void ExpectErrors(const std::vector<std::pair<std::string, std::string>>& cases) {
    for (const auto& [text, part] : cases)
      EXPECT_THAT(Error(text), testing::HasSubstr(part)) << text.substr(0, 80);
  }

  reference::Arrays arrays_;
  BuildOptions options_;
  int evaluations_ = 0;
};

}  // namespace gradport

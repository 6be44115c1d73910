// Complex arithmetic against std::complex and Eigen.
#include <gmock/gmock.h>

#include <Eigen/Core>
#include <complex>
#include <utility>

#include "tests/matrix_engine/fixture.h"

namespace gradport {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using ComplexNumber = std::complex<double>;
using ComplexMatrix = Eigen::Matrix<ComplexNumber, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using M = const ComplexMatrix&;

constexpr ComplexNumber kI = {0, 1};

const std::pair<std::string, ComplexNumber (*)(ComplexNumber, ComplexNumber)> kElementwise[] = {
    {"a * b - 2 * a + 1j", [](ComplexNumber a, ComplexNumber b) { return a * b - 2.0 * a + kI; }},
    {"a / b + 1 / a - b / 3",
     [](ComplexNumber a, ComplexNumber b) { return a / b + 1.0 / a - b / 3.0; }},
    {"conj(a) * abs(b)",
     [](ComplexNumber a, ComplexNumber b) { return std::conj(a) * std::abs(b); }},
    {"complex(imag(a), angle(b))",
     [](ComplexNumber a, ComplexNumber b) { return ComplexNumber(a.imag(), std::arg(b)); }},
    {"exp(a) + log(b)", [](ComplexNumber a, ComplexNumber b) { return std::exp(a) + std::log(b); }},
    {"sqrt(a) - square(-b)", [](ComplexNumber a, ComplexNumber b) { return std::sqrt(a) - b * b; }},
    {"a**3 + b**-2 + a**b",
     [](ComplexNumber a, ComplexNumber b) { return a * a * a + 1.0 / (b * b) + std::pow(a, b); }},
    {"where(real(a) > 0, b, 2)",
     [](ComplexNumber a, ComplexNumber b) { return a.real() > 0 ? b : 2; }},
};

const std::pair<std::string, ComplexMatrix (*)(M, M)> kMatrixwise[] = {
    {"a @ b.T", [](M a, M b) -> ComplexMatrix { return a * b.transpose(); }},
    {"real(a).T @ b",
     [](M a, M b) -> ComplexMatrix {
       return ComplexMatrix(a.real().transpose().cast<ComplexNumber>()) * b;
     }},
    {"sum(a * b, axis=0)",
     [](M a, M b) -> ComplexMatrix { return a.cwiseProduct(b).colwise().sum(); }},
    {"prod(a, axis=0)", [](M a, M) -> ComplexMatrix { return a.colwise().prod(); }},
    {"prod(a / abs(a), keepdims=True) * b",
     [](M a, M b) -> ComplexMatrix { return a.cwiseQuotient(a.cwiseAbs()).prod() * b; }},
    {"concatenate([a, b])[::-1] * norm(a)",
     [](M a, M b) -> ComplexMatrix {
       ComplexMatrix joined(2 * a.rows(), a.cols());
       joined.topRows(a.rows()) = a;
       joined.bottomRows(a.rows()) = b;
       return joined.colwise().reverse() * a.norm();
     }},
};

class ComplexArrays : public Expressions {
 protected:
  ComplexMatrix Draw(const std::string& name, int64_t n, int64_t m, DType dtype) {
    options_.default_float = dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
    const HostArray pairs = RandomArray({options_.default_float, {n, m, 2}}, random_, -2, 2);
    Set(name, {{dtype, {n, m}}, pairs.bytes});
    return Eigen::Map<const ComplexMatrix>(
        reinterpret_cast<const ComplexNumber*>(ToDoubles(pairs).data()), n, m);
  }

  void SetNumber(const std::string& name, ComplexNumber z) {
    Set(name, {{DType::kComplex128, {}}, MakeArray({2}, {z.real(), z.imag()}).bytes});
  }

  void ExpectRight(const std::string& expression, M expected) {
    SCOPED_TRACE(expression);
    const bool single = options_.default_float == DType::kFloat32;
    HostArray pairs = Array(expression);
    pairs.type.shape = {Elements(pairs.type.shape)};
    const auto parts =
        absl::MakeSpan(reinterpret_cast<const double*>(expected.data()), 2 * expected.size());
    const double error = single ? 1e-4 : 1e-13;
    EXPECT_TRUE(ArraysNear(pairs, MakeArray({2 * expected.size()}, parts, options_.default_float),
                           {error, error}));
    if (!single) {
      EXPECT_TRUE(Differentiates(expression));
    }
  }
};

TEST_F(ComplexArrays, MatchTheStandardLibraryAndEigen) {
  for (const DType dtype : {DType::kComplex128, DType::kComplex64}) {
    for (const auto& [n, m] : {std::pair(0, 2), {1, 1}, {5, 3}}) {
      const ComplexMatrix a = Draw("a", n, m, dtype);
      const ComplexMatrix b = Draw("b", n, m, dtype);
      for (const auto& [expression, f] : kElementwise) ExpectRight(expression, a.binaryExpr(b, f));
      for (const auto& [expression, f] : kMatrixwise) ExpectRight(expression, f(a, b));
    }
  }
}

TEST_F(ComplexArrays, GradientsAreSlopesByEachPart) {
  SetNumber("z", {1, -2});
  EXPECT_THAT(Slopes("real(z * conj(z))", "z"), ElementsAre(2, -4));
  EXPECT_THAT(Slopes("imag(z * (3 + 4j))", "z"), ElementsAre(4, 3));
}

TEST_F(ComplexArrays, ListsMixRealAndComplex) {
  EXPECT_THAT(Values("[[1, 2j], [3, 4]][0]"), ElementsAre(1, 0, 0, 2));
  EXPECT_THAT(Values("[1j == 1j, 1j != 0, len([1j, 2])]"), ElementsAre(1, 1, 2));
}

TEST_F(ComplexArrays, ExtremeMagnitudesStayInRange) {
  for (const double unit : {1e-200, 1e200}) {
    SetNumber("z", {3 * unit, 4 * unit});
    EXPECT_THAT(Values("abs(z)"), ElementsAre(DoubleEq(5 * unit)));
    EXPECT_THAT(Values("z / conj(z)"), ElementsAre(DoubleEq(-0.28), DoubleEq(0.96)));
  }
  SetNumber("z", 0);
  EXPECT_THAT(Values("[z**0, z**2, sqrt(z)]"), ElementsAre(1, 0, 0, 0, 0, 0));
  EXPECT_THAT(Slopes("abs(z)", "z"), ElementsAre(0, 0));
}

TEST_F(ComplexArrays, RealFunctionsRefuseThem) {
  for (const char* expression : {"max([1j, 2])", "1j < 2", "[1, 2][1j]", "complex(1j, 1)",
                                 "where(1j, 1, 2)", "sum([1, 2], axis=1j)"}) {
    EXPECT_THAT(Failure(expression), HasSubstr("found a complex")) << expression;
  }
}

using SlowComplexArrays = ComplexArrays;

TEST_F(SlowComplexArrays, RunOnTheDevice) {
  std::vector<std::string> expressions = {"a / (b + 5)", "exp(a) * abs(b)"};
  for (const auto& [expression, f] : kMatrixwise) expressions.push_back(expression);
  for (const char* name : {"a", "b"}) Draw(name, 67, 9, DType::kComplex128);
  EXPECT_TRUE(RunsOnDevice(expressions, Schedule::kGpu));
  for (const char* name : {"a", "b"}) Draw(name, 5, 3, DType::kComplex64);
  EXPECT_TRUE(RunsOnDevice(expressions, Schedule::kCpu));
}

}  // namespace
}  // namespace gradport

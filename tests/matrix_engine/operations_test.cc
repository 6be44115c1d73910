// Each matrix operation, at each type and awkward size: the interpreter against Eigen, derivatives
// against finite differences, and the device against the interpreter.
#include <Eigen/LU>
#include <cmath>
#include <map>

#include "tests/matrix_engine/fixture.h"

namespace gradport {
namespace {

using Matrix = Eigen::MatrixXd;

// The arrays of the expressions, under the same names.
struct Operands {
  Matrix a, b;  // n by m
  Matrix q;     // n by n, with a dominant diagonal
  Matrix u, v;  // n by 1 and m by 1
  Matrix g;     // n by 1: data, codes below kGroups
  Matrix s() const { return (q + q.transpose()) / 2; }
};
using X = const Operands&;

constexpr int kGroups = 19;

template <typename Fold>
Matrix ByColumn(const Matrix& a, Fold fold) {
  Matrix result(1, a.cols());
  for (int j = 0; j < a.cols(); ++j) result(0, j) = fold(Eigen::ArrayXd(a.col(j)));
  return result;
}

// y[i] = step(y[i - 1], i, j) down each column, from the first row of `y`.
template <typename Step>
Matrix Recur(Matrix y, Step step) {
  for (int i = 1; i < y.rows(); ++i) {
    for (int j = 0; j < y.cols(); ++j) y(i, j) = step(y(i - 1, j), i, j);
  }
  return y;
}

Matrix RunningSum(const Matrix& a) {
  return Recur(a, [&](double y, int i, int j) { return y + a(i, j); });
}

template <typename Combine>
Matrix ByGroup(X x, double empty, Combine combine) {
  Matrix result = Matrix::Constant(kGroups, x.a.cols(), empty);
  for (int i = 0; i < x.a.rows(); ++i) {
    for (int j = 0; j < x.a.cols(); ++j) {
      double& total = result(static_cast<int>(x.g(i)), j);
      total = combine(total, x.a(i, j));
    }
  }
  return result;
}

Matrix Lower(const Matrix& a) { return a.triangularView<Eigen::Lower>(); }
Matrix Upper(const Matrix& a) { return a.triangularView<Eigen::Upper>(); }
Matrix Number(double value) { return Matrix::Constant(1, 1, value); }
Matrix Inverse(const Matrix& a) { return a.size() == 0 ? a : a.inverse(); }
Matrix Times(const Matrix& a, const Matrix& b) { return a * b; }
double Largest(const Eigen::ArrayXd& x) { return x.size() == 0 ? -kInf : x.maxCoeff(); }
double Smallest(const Eigen::ArrayXd& x) { return -Largest(-x); }

struct Case {
  std::string expression;
  Matrix (*expected)(X);
  bool needs_elements = false;  // With none, it is refused or NaN.
};

// The device runs the cases of one family as one program.
const std::map<std::string, std::vector<Case>>& Families() {
  static const std::map<std::string, std::vector<Case>> kFamilies = {
      {"reductions",
       {
           {"sum(a * b)", [](X x) { return Number(x.a.cwiseProduct(x.b).sum()); }},
           {"sum(a, axis=1)", [](X x) -> Matrix { return x.a.rowwise().sum(); }},
           {"prod(1 + a / 8, axis=0)",
            [](X x) { return ByColumn(x.a, [](const auto& c) { return (1 + c / 8).prod(); }); }},
           {"max(a, axis=0)", [](X x) { return ByColumn(x.a, Largest); }},
           {"nanmin(a, axis=1)", [](X x) { return ByColumn(x.a.transpose(), Smallest); }},
           {"norm(a)", [](X x) { return Number(x.a.norm()); }},
           {"norm(a, axis=1)", [](X x) -> Matrix { return x.a.rowwise().norm(); }},
           {"var(a, axis=0)",
            [](X x) {
              return ByColumn(x.a, [](const auto& c) { return (c - c.mean()).square().mean(); });
            },
            true},
           {"argmax(a, axis=1)",
            [](X x) {
              return ByColumn(x.a.transpose(),
                              [](auto c) { return std::ranges::max_element(c) - c.begin(); });
            },
            true},
       }},
      {"products",
       {
           {"a @ v", [](X x) { return Times(x.a, x.v); }},
           {"u @ a", [](X x) { return Times(x.u.transpose(), x.a); }},
           {"a @ b.T", [](X x) { return Times(x.a, x.b.transpose()); }},
           {"a.T @ b", [](X x) { return Times(x.a.transpose(), x.b); }},
           {"outer(u, v)", [](X x) { return Times(x.u, x.v.transpose()); }},
           {"matrix_power(q, 3) / 8", [](X x) { return Times(Times(x.q, x.q), x.q / 8); }},
           {"matrix_power(q, 0)",
            [](X x) -> Matrix { return Matrix::Identity(x.q.rows(), x.q.rows()); }},
       }},
      {"triangles",
       {
           {"tril(a) + triu(b)", [](X x) -> Matrix { return Lower(x.a) + Upper(x.b); }},
           {"tril(q) @ u", [](X x) { return Times(Lower(x.q), x.u); }},
           {"triu(q) @ tril(a)", [](X x) { return Times(Upper(x.q), Lower(x.a)); }},
           {"max(triu(a), axis=0)", [](X x) { return ByColumn(Upper(x.a), Largest); }},
           {"diag(u) @ a", [](X x) -> Matrix { return x.u.col(0).asDiagonal() * x.a; }},
           {"diag(a)", [](X x) -> Matrix { return x.a.diagonal(); }},
           {"trace(q + eye(len(u)))", [](X x) { return Number(x.q.trace() + 1.0 * x.u.size()); }},
       }},
      {"recurrences",
       {
           {"cumsum(a, axis=0)", [](X x) { return RunningSum(x.a); }},
           {"cumsum(a, axis=1).T", [](X x) { return RunningSum(x.a.transpose()); }},
           {"cumprod(a / 3, axis=0)",
            [](X x) {
              return Recur(x.a / 3, [&](double y, int i, int j) { return y * x.a(i, j) / 3; });
            }},
           {"logcumsumexp(a, axis=0)",
            [](X x) -> Matrix { return RunningSum(x.a.array().exp()).array().log(); }},
           {"linear_recurrence(a / 3, b)",
            [](X x) {
              return Recur(x.b,
                           [&](double y, int i, int j) { return x.a(i, j) / 3 * y + x.b(i, j); });
            }},
       }},
      {"groups",
       {
           {"segment_sum(a, g, 19)", [](X x) { return ByGroup(x, 0, std::plus()); }},
           {"maximum(segment_max(a, g, 19), -9)",
            [](X x) { return ByGroup(x, -9, [](double a, double b) { return std::max(a, b); }); }},
           {"exp(segment_logsumexp(a, g, 19))",
            [](X x) { return ByGroup(x, 0, [](double a, double b) { return a + std::exp(b); }); }},
       }},
      {"solves",
       {
           {"cholesky((q + q.T) / 2) @ cholesky((q + q.T) / 2).T", [](X x) { return x.s(); }},
           {"solve((q + q.T) / 2, u)", [](X x) { return Times(Inverse(x.s()), x.u); }},
           {"logdet((q + q.T) / 2)", [](X x) { return Number(std::log(x.s().determinant())); }},
           {"solve_triangular(q, a)", [](X x) { return Times(Inverse(Upper(x.q)), x.a); }},
           {"solve_triangular(q, a, lower=True, trans=True)",
            [](X x) { return Times(Inverse(Lower(x.q).transpose()), x.a); }},
       }},
  };
  return kFamilies;
}

struct Size {
  int64_t n, m;
};

constexpr Size kSizes[] = {{0, 3}, {3, 0}, {1, 1}, {1, 9}, {7, 5}, {9, 17}, {33, 2}};

class Operations : public Expressions {
 protected:
  Operands Draw(Size size, DType dtype) {
    const auto [n, m] = size;
    options_.default_float = dtype == DType::kFloat32 ? dtype : DType::kFloat64;
    const auto draw = [&](const Shape& shape) {
      return RandomArray({dtype, shape}, random_, IsFloat(dtype) ? -1 : -2, IsFloat(dtype) ? 1 : 3);
    };
    for (const char* name : {"a", "b"}) Set(name, draw({n, m}));
    Set("u", draw({n}));
    Set("v", draw({m}));
    std::vector<double> q = ToDoubles(draw({n, n}));
    for (double& x : q) x /= IsFloat(dtype) ? static_cast<double>(n) : 1;
    for (int64_t i = 0; i < n; ++i)
      q[i * n + i] += IsFloat(dtype) ? 2 : 2 * static_cast<double>(n) + 1;
    Set("q", MakeArray({n, n}, q, dtype));
    SetData("g", RandomArray({DType::kInt32, {n}}, random_, 0, kGroups));
    return {Named("a", n, m), Named("b", n, m), Named("q", n, n),
            Named("u", n, 1), Named("v", m, 1), Named("g", n, 1)};
  }

  Matrix Named(const std::string& name, int64_t rows, int64_t columns) const {
    return Eigen::Map<const Matrix>(ToDoubles(arrays_.at(name)).data(), columns, rows).transpose();
  }

  void ForEachCase(DType dtype, const std::function<void(const Case&, X)>& check) {
    for (const Size size : kSizes) {
      const Operands operands = Draw(size, dtype);
      for (const auto& [family, cases] : Families()) {
        for (const Case& c : cases) {
          SCOPED_TRACE(testing::Message() << c.expression << ", " << Name(dtype) << ", " << size.n
                                          << " by " << size.m);
          if (!c.needs_elements || operands.a.size() > 0) check(c, operands);
        }
      }
    }
  }

  void ExpectOnDevice(const std::string& family, Size size, DType dtype, Schedule schedule) {
    Draw(size, dtype);
    std::vector<std::string> expressions;
    for (const Case& c : Families().at(family)) {
      if (!c.needs_elements || size.n * size.m > 0) expressions.push_back(c.expression);
    }
    EXPECT_TRUE(RunsOnDevice(expressions, schedule)) << size.n << " by " << size.m;
  }
};

TEST_F(Operations, MatchEigen) {
  for (const DType dtype : {DType::kFloat64, DType::kFloat32, DType::kInt32}) {
    ForEachCase(dtype, [&](const Case& c, X operands) {
      Matrix by_rows = c.expected(operands).transpose();
      if (Array(c.expression).type.dtype == DType::kInt32) {
        by_rows = by_rows.cwiseMax(INT32_MIN).cwiseMin(INT32_MAX);  // The extremes of nothing.
      }
      const std::vector<double> values = Values(c.expression);
      const double error = dtype == DType::kFloat32 ? 1e-5 : 1e-12;
      EXPECT_TRUE(
          ArraysNear(MakeArray({std::ssize(values)}, values),
                     MakeArray({by_rows.size()}, absl::MakeSpan(by_rows.data(), by_rows.size())),
                     {error, error}));
    });
  }
}

TEST_F(Operations, HaveFirstAndSecondDerivatives) {
  ForEachCase(DType::kFloat64, [&](const Case& c, X operands) {
    if (c.expected(operands).allFinite()) {
      EXPECT_TRUE(Differentiates(c.expression));
    }
  });
}

class SlowOperations : public Operations, public testing::WithParamInterface<std::string> {};

TEST_P(SlowOperations, RunOnTheCpuSchedule) {
  ExpectOnDevice(GetParam(), {67, 9}, DType::kFloat64, Schedule::kCpu);
  ExpectOnDevice(GetParam(), {7, 33}, DType::kFloat32, Schedule::kCpu);
  ExpectOnDevice(GetParam(), {1, 1}, DType::kInt32, Schedule::kCpu);
  ExpectOnDevice(GetParam(), {0, 3}, DType::kFloat64, Schedule::kCpu);
}

TEST_P(SlowOperations, RunOnTheGpuSchedule) {
  ExpectOnDevice(GetParam(), {131, 65}, DType::kFloat64, Schedule::kGpu);
  ExpectOnDevice(GetParam(), {1, 5}, DType::kFloat32, Schedule::kGpu);
  ExpectOnDevice(GetParam(), {33, 13}, DType::kInt32, Schedule::kGpu);
  ExpectOnDevice(GetParam(), {3, 0}, DType::kFloat64, Schedule::kGpu);
}

INSTANTIATE_TEST_SUITE_P(, SlowOperations,
                         testing::Values("reductions", "products", "triangles", "recurrences",
                                         "groups", "solves"),
                         [](const auto& family) { return family.param; });

}  // namespace
}  // namespace gradport

// Against a real, private server.
#include "gradport/client.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include "gradport/sparse.h"
#include "tests/client/checks.h"

namespace gradport::client {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ::testing::ElementsAre;
using ::testing::Pair;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Small integers keep every result exact.
class ClientTest : public ::testing::Test {
 protected:
  static const Client& client() {
    static const Client* const shared = new Client(Ok(Client::StartPrivate()));
    return *shared;
  }

  static MatrixXd X() { return MatrixXd{{1, 2}, {3, -4}, {5, 6}}; }
  static VectorXd GradientAt(const VectorXd& b) { return 2 * X().transpose() * X() * b; }
  static Model Squares() {
    return Ok(client().Compile(
        {.source = "data X; param b[2]; r = X @ b; target += r * r; output fitted = r",
         .data = {{"X", X()}}}));
  }

  const VectorXd b = VectorXd{{2, -1}};
};

TEST_F(ClientTest, DescribesTheServerAndTheModel) {
  const ServerInfo info = Ok(client().Info());
  EXPECT_EQ(Ok(client().Devices()).devices.at(info.device.index).name, info.device.name);
  EXPECT_EQ(Ok(LocalDevices()).devices.at(info.device.index).name, info.device.name);

  EXPECT_THAT(
      Ok(client().Inspect("data x; param a; input i; target += a * x[i]")).names,
      ElementsAre(Pair("x", Role::kData), Pair("a", Role::kParam), Pair("i", Role::kInput)));
  const Model model = Squares();
  EXPECT_EQ(model.info().flat_size, 2);
  EXPECT_THAT(model.info().outputs, ElementsAre("fitted"));
  const Explanation plan = Ok(model.Explain({.gradient = true}, /*source=*/true));
  EXPECT_EQ(plan.passes.at("X"), 1);
  EXPECT_THAT(plan.source, HasSubstr("kernel"));
}

TEST_F(ClientTest, TakesASparseMatrixAsDataAndAsNothingElse) {
  Eigen::SparseMatrix<double> by_columns(3, 2);  // Insertion leaves it uncompressed.
  by_columns.insert(2, 0) = 5;
  by_columns.insert(0, 1) = 2;
  by_columns.insert(2, 1) = -1;
  const MatrixXd dense = by_columns;
  const Array sparse = Sparse(by_columns);
  Csr resident = *sparse.csr();
  resident.values = Ok(client().Upload(resident.values));

  for (const Array& matrix :
       {sparse, Sparse(dense.sparseView()), Array::FromCsr({3, 2}, resident)}) {
    const Model model = Ok(client().Compile(
        {.source = "data X; param b[cols(X)]; target += (X @ b)**2", .data = {{"X", matrix}}}));
    const Reply reply = Ok(model.ValueAndGradient({{"b", b}}));
    EXPECT_EQ(Ok(To<VectorXd>(reply.gradient.at("b"))), 2 * dense.transpose() * dense * b);
  }
  EXPECT_THAT(Error(client().Upload(sparse)), HasSubstr("can only be a model's data"));
  EXPECT_THAT(Error(Squares().ValueAndGradient({{"b", sparse}})), HasSubstr("cannot be sparse"));
}

TEST_F(ClientTest, SmallIntegersComeBackAsInt32) {
  const auto expect_round_trip = [&]<typename T>(const std::vector<T>& numbers) {
    EXPECT_EQ(Array(numbers).bytes().size(), numbers.size() * sizeof(T));
    const Array back = Ok(client().Download(Ok(client().Upload(numbers))));
    EXPECT_THAT(back.elements<int32_t>(), ::testing::ElementsAreArray(numbers));
    EXPECT_THAT(Error(To<std::vector<T>>(back)), HasSubstr("could lose its values"));
  };
  expect_round_trip(std::vector<int8_t>{-128, 127});
  expect_round_trip(std::vector<uint8_t>{0, 255});
  expect_round_trip(std::vector<int16_t>{-32768, 32767});
  EXPECT_THAT(Error(To<uint8_t>(int8_t{-1})), HasSubstr("could lose its values"));
}

template <typename T>
void ExpectRoundTrip(const Client& client, T unit) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  Matrix matrix = Matrix::Zero(67, 3);
  matrix(1, 2) = matrix(66, 0) = unit;
  const Array resident = Ok(client.Upload(matrix));
  EXPECT_EQ(resident.dtype(), kDTypeOf<T>);
  for (Order order : {Order::kRowMajor, Order::kColumnMajor}) {
    EXPECT_EQ(Ok(To<Matrix>(Ok(client.Download(resident, order)))), matrix) << resident.Describe();
  }
}

TEST_F(ClientTest, EveryTypeGoesUpAndComesBack) {
  ExpectRoundTrip(client(), true);
  ExpectRoundTrip(client(), int32_t{-7});
  ExpectRoundTrip(client(), (int64_t{1} << 60) + 1);
  ExpectRoundTrip(client(), 0.1F);
  ExpectRoundTrip(client(), 0.1);
  ExpectRoundTrip(client(), std::complex<float>(1, -2));
  ExpectRoundTrip(client(), std::complex<double>(0.1, 3));
  EXPECT_EQ(Ok(client().Download(Ok(client().Upload(MatrixXd(0, 3))))).Describe(), "float64[0, 3]");
}

TEST_F(ClientTest, ArraysBeyondOneMessageTravelInChunks) {
  std::vector<double> values(9'000'001);
  std::iota(values.begin(), values.end(), 0);
  const Array back = Ok(client().Download(Ok(client().Upload(values))));
  EXPECT_TRUE(back.elements<double>() == absl::MakeConstSpan(values));

  const Reply reply = Ok(client().Evaluate({.source = "sum(x)", .data = {{"x", values}}}, {}));
  EXPECT_EQ(Ok(To<double>(reply.value)), 9'000'000.0 * 9'000'001 / 2);
}

TEST_F(ClientTest, EvaluatesFromManyThreads) {
  const Model model = Squares();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, point = VectorXd(i * b)] {
      const Reply reply = Ok(model.ValueAndGradient({{"b", point}}));
      EXPECT_EQ(Ok(To<double>(reply.value)), (X() * point).squaredNorm());
      EXPECT_EQ(Ok(To<VectorXd>(reply.gradient.at("b"))), GradientAt(point));
    });
  }
}

TEST_F(ClientTest, AStreamSeesBorrowedInputsAndOutlivesErrors) {
  Stream stream = Squares().OpenStream();
  VectorXd point = b;
  const Request request = {.inputs = {{"b", point}}, .gradient = true};
  for (int i = 0; i < 3; ++i) {
    point[0] = i;
    EXPECT_EQ(Ok(To<VectorXd>(Ok(stream.Evaluate(request)).gradient.at("b"))), GradientAt(point));
    EXPECT_THAT(Error(stream.Evaluate({.inputs = {{"b", X()}}})), HasSubstr("INVALID_ARGUMENT"));
  }
  const std::vector<VectorXd> uneven = {b, VectorXd::Zero(3)};
  EXPECT_THAT(Error(stream.Evaluate({.inputs = {{"b", uneven}}})), HasSubstr("b: the items"));
}

using SlowClientTest = ClientTest;

// No thread of the caller's reads the answers to its pings meanwhile.
TEST_F(SlowClientTest, AnIdleStreamStaysOpen) {
  Stream stream = Squares().OpenStream();
  const Request request = {.inputs = {{"b", b}}, .gradient = true};
  Ok(stream.Evaluate(request));
  std::this_thread::sleep_for(std::chrono::seconds(50));
  EXPECT_EQ(Ok(To<VectorXd>(Ok(stream.Evaluate(request)).gradient.at("b"))), GradientAt(b));
}

class SharedMemoryTest : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(OnAndOff, SharedMemoryTest, testing::Values("on", "off"));

TEST_P(SharedMemoryTest, LargeArraysArriveWhole) {
  setenv("GRADPORT_SHARED_MEMORY", GetParam(), 1);  // NOLINT(concurrency-mt-unsafe)
  const Client client = Ok(Client::StartPrivate());
  unsetenv("GRADPORT_SHARED_MEMORY");  // NOLINT(concurrency-mt-unsafe)
  const VectorXd large = VectorXd::LinSpaced(2'100'001, 0, 2'100'000);
  const Array resident = Ok(client.Upload(large));
  EXPECT_TRUE(Ok(To<VectorXd>(Ok(client.Download(resident)))) == large);

  Stream stream = Ok(client.Compile({.source = "sum(a * b)"})).OpenStream();
  const VectorXd first = large.head(5001), second = large.tail(5001);
  const Reply reply =
      Ok(stream.Evaluate({.inputs = {{"a", first}, {"b", second}}, .gradient = true}));
  Ok(stream.Evaluate({.inputs = {{"a", second}, {"b", first}}, .gradient = true}));
  EXPECT_EQ(Ok(To<VectorXd>(reply.gradient.at("a"))), second);
  EXPECT_EQ(Ok(To<VectorXd>(reply.gradient.at("b"))), first);

  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  EXPECT_EQ(maps.str().find("gradport-local") != std::string::npos,
            GetParam() == std::string("on"));
  EXPECT_THAT(Error(stream.Evaluate({.inputs = {{"a", first}}})), HasSubstr("INVALID_ARGUMENT"));

  Stream flat = Ok(client.Compile({.source = "param x[5001]; target += x**3"})).OpenStream();
  const Reply product = Ok(flat.Evaluate({.flat = first, .flat_tangent = second, .hvp = true}));
  EXPECT_EQ(Ok(To<VectorXd>(product.flat_hvp)), 6 * first.cwiseProduct(second));
}

TEST_F(ClientTest, AdjointsComeBackInTheCallersContainers) {
  const std::vector<RowMatrix> items = {X(), -2 * X()};
  const std::vector<double> weights = {3, 5};
  const Reply reply = Ok(client().Evaluate(
      {.source = "sum(A * A * w)"}, {.inputs = {{"A", items}, {"w", weights}}, .gradient = true}));
  EXPECT_THAT(Ok(ToLike(reply.gradient.at("A"), items)), ElementsAre(6 * X(), -20 * X()));
  std::vector<double> adjoints = {1, 2};
  ASSERT_TRUE(AddTo(reply.gradient.at("w"), adjoints).ok());
  EXPECT_THAT(adjoints, ElementsAre(1 + X().squaredNorm(), 2 + 4 * X().squaredNorm()));
}

TEST_F(ClientTest, ComplexAndSinglePrecisionGradientsKeepTheirTypes) {
  const Eigen::VectorXcd z{{{1, -2}, {3, 4}}};
  const Eigen::VectorXf v{{1, 2}};
  const Reply reply = Ok(client().Evaluate({.source = "sum(real(z * conj(z))) + sum(v * v)"},
                                           {.inputs = {{"z", z}, {"v", v}}, .gradient = true}));
  EXPECT_EQ(Ok(To<double>(reply.value)), 35);
  EXPECT_EQ(Ok(ToLike(reply.gradient.at("z"), z)), 2 * z);
  EXPECT_THAT(reply.gradient.at("v").elements<float>(), ElementsAre(2, 4));
}

TEST_F(ClientTest, AGraphWithResultsThatStayOnTheDevice) {
  Graph graph;
  graph.result = graph.Call("multiply", {graph.Variable("A"), graph.Literal(2)});
  const Model twice = Ok(client().Compile({.source = graph}));
  Array array = X();
  for (int i = 0; i < 3; ++i) {
    array = Ok(twice.Evaluate({.inputs = {{"A", array}}, .resident = true})).value;
  }
  EXPECT_THAT(Error(To<MatrixXd>(array)), HasSubstr("Download it first"));
  EXPECT_EQ(Ok(To<MatrixXd>(Ok(client().Download(array)))), 8 * X());
}

TEST_F(ClientTest, ATapeTakesSeedsLaterAndEverythingIsReleased) {
  {
    const Model product = Ok(client().Compile({.source = "X @ b", .data = {{"X", X()}}}));
    const Tape tape = Ok(product.Record({.inputs = {{"b", b}}}));
    EXPECT_EQ(Ok(To<VectorXd>(tape.forward().value)), X() * b);
    for (const VectorXd& seed : {VectorXd{{1, 0, 0}}, VectorXd{{2, -1, 3}}}) {
      EXPECT_EQ(Ok(To<VectorXd>(Ok(tape.Backward(seed)).gradient.at("b"))), X().transpose() * seed);
    }
    const Array resident = Ok(client().Upload(b));
    const Usage held = Ok(client().Info()).usage;
    EXPECT_THAT((std::vector{held.arrays, held.models, held.tapes}), ElementsAre(1, 1, 1));
  }
  const Usage left = Ok(client().Info()).usage;
  EXPECT_THAT((std::vector{left.arrays, left.models, left.tapes}), ElementsAre(0, 0, 0));
}

TEST_F(ClientTest, SecondDerivatives) {
  const Model model = Squares();
  const MatrixXd hessian = 2 * X().transpose() * X();
  const Reply dense = Ok(model.Evaluate(
      {.inputs = {{"b", b}}, .outputs = {"fitted"}, .hessian = true, .dense_jacobian = true}));
  EXPECT_EQ(Ok(To<MatrixXd>(dense.hessian.at("b").at("b"))), hessian);
  EXPECT_EQ(Ok(To<MatrixXd>(dense.dense_jacobian.at("fitted").at("b"))), X());

  const VectorXd direction{{1, 3}};
  const Reply product = Ok(model.Evaluate({.flat = b, .flat_tangent = direction, .hvp = true}));
  EXPECT_EQ(Ok(To<VectorXd>(product.flat_hvp)), hessian * direction);
}

TEST_F(ClientTest, AFailedPointLeavesTheRestOfItsBatch) {
  const Model model = Ok(client().Compile({.source = "param s; 0 ~ normal(0, s)"}));
  const Reply reply = Ok(model.Evaluate(
      {.inputs = {{"s", VectorXd{{2, -1, 4}}}}, .batched = {"s"}, .gradient = true}));
  EXPECT_THAT(reply.gradient.at("s").elements<double>(), ElementsAre(-0.5, 0, -0.25));
  EXPECT_EQ(reply.value.elements<double>().at(1), -INFINITY);
  ASSERT_EQ(reply.failures.size(), 1);
  EXPECT_EQ(reply.failures[0].point, 1);
}

TEST_F(ClientTest, ConstrainsAndUnconstrains) {
  const Model model = Ok(client().Compile({.source = "param s <lower=2>; target += -s"}));
  EXPECT_EQ(Ok(To<double>(Ok(model.Constrain(VectorXd::Zero(1))).at("s"))), 3);
  EXPECT_THAT(Ok(model.Unconstrain({{"s", 3.0}})).elements<double>(), ElementsAre(0));
}

TEST(PrivateServerTest, IsItsOwnersAloneAndEndsWithItsLastUser) {
  namespace fs = std::filesystem;
  std::string address;
  fs::path folder;
  {
    Array resident;
    {
      const Client client = Ok(Client::StartPrivate());
      address = client.address();
      folder = fs::path(address.substr(address.find('/'))).parent_path();
      EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
      resident = Ok(client.Upload(1.0));
    }
    EXPECT_EQ(Ok(Ok(Client::Connect(address)).Info()).usage.arrays, 1);
  }
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_THAT(Error(Client::Connect(address)), HasSubstr("no answer from the gradport server at"));
}

TEST(PrivateServerTest, SaysWhyItCannotStart) {
  EXPECT_THAT(Error(Client::StartPrivate({.program = "./no-such-server"})),
              HasSubstr("cannot start ./no-such-server: No such file"));
  EXPECT_THAT(Error(Client::StartPrivate({.device = "99"})), HasSubstr("could not start"));
}

}  // namespace
}  // namespace gradport::client

#include "gradport/containers.h"

#include "tests/client/checks.h"

namespace gradport::client {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ::testing::ElementsAre;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

MatrixXd TwoByThree() { return MatrixXd{{1, 2, 3}, {4, 5, 6}}; }

TEST(ArrayTest, BorrowsNamedContiguousMemoryAndCopiesTheRest) {
  MatrixXd matrix = TwoByThree();
  std::vector<double> list = {1, 2};
  const auto column = matrix.col(1);
  const auto row = matrix.row(0);
  const Array borrowed = matrix;
  const Array borrowed_column = column;
  const Array borrowed_list = list;
  const Array strided = row;
  const Array expression = 2 * matrix;
  const Array temporary = TwoByThree();
  const Array temporary_list = std::vector<double>{7, 8};
  matrix(0, 1) = list[0] = 9;

  EXPECT_THAT(borrowed.elements<double>(), ElementsAre(1, 4, 9, 5, 3, 6));
  EXPECT_THAT(borrowed_column.elements<double>(), ElementsAre(9, 5));
  EXPECT_THAT(borrowed_list.elements<double>(), ElementsAre(9, 2));
  EXPECT_THAT(strided.elements<double>(), ElementsAre(1, 2, 3));
  EXPECT_THAT(expression.elements<double>(), ElementsAre(2, 8, 4, 10, 6, 12));
  EXPECT_THAT(temporary.elements<double>(), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(temporary_list.elements<double>(), ElementsAre(7, 8));
}

TEST(ArrayTest, ShapesFollowTheEigenType) {
  const VectorXd vector = VectorXd::Zero(3);
  EXPECT_EQ(Array(1.5F).Describe(), "float32[]");
  EXPECT_EQ(Array(vector.head(2)).Describe(), "float64[2]");
  EXPECT_EQ(Array(vector.transpose()).Describe(), "float64[1, 3]");
  EXPECT_EQ(Array(MatrixXd::Zero(3, 1)).Describe(), "float64[3, 1]");
  EXPECT_EQ(Array(vector.array() > 0).Describe(), "bool[3]");
  EXPECT_EQ(Array(std::vector<VectorXd>{}).Describe(), "float64[0, 0]");
}

TEST(ContainersTest, OrderNeverChangesTheMatrix) {
  const RowMatrix by_rows = TwoByThree();
  EXPECT_EQ(Array(by_rows).order(), Order::kRowMajor);
  EXPECT_EQ(Ok(To<MatrixXd>(by_rows)), TwoByThree());
  EXPECT_EQ(Ok(To<RowMatrix>(TwoByThree())), by_rows);
  EXPECT_EQ(Ok(To<MatrixXd>(by_rows.transpose())), TwoByThree().transpose());
}

TEST(ContainersTest, EachItemOfAListIsOneColumn) {
  const std::vector<RowMatrix> items = {TwoByThree(), -TwoByThree()};
  const Array array = items;
  const VectorXd flat{{1, 4, 2, 5, 3, 6}};
  EXPECT_THAT(Ok(To<std::vector<VectorXd>>(array)), ElementsAre(flat, -flat));
  EXPECT_EQ(Ok(ToLike(array, std::vector<RowMatrix>(2, RowMatrix::Zero(2, 3)))), items);

  const Array uneven = std::vector<MatrixXd>{TwoByThree(), TwoByThree().transpose()};
  EXPECT_THAT(Error(To<MatrixXd>(uneven)), HasSubstr("item 0 is [2, 3] and item 1 is [3, 2]"));
}

TEST(ContainersTest, AListOfScalarsTakesOneColumn) {
  EXPECT_THAT(Ok(To<std::vector<double>>(MatrixXd{{1}, {2}})), ElementsAre(1, 2));
  EXPECT_THAT(Ok(To<std::vector<bool>>(std::vector<bool>{true, false})), ElementsAre(true, false));
  EXPECT_THAT(Error(To<std::vector<double>>(TwoByThree())), HasSubstr("takes one column"));
}

TEST(ContainersTest, AddsIntoWhatIsThere) {
  MatrixXd matrix = MatrixXd::Ones(3, 3);
  ASSERT_TRUE(AddTo(TwoByThree(), matrix.bottomRows(2)).ok());
  ASSERT_TRUE(AddTo(VectorXd{{1, 2, 3}}, matrix.row(0)).ok());
  EXPECT_EQ(matrix, (MatrixXd{{2, 3, 4}, {2, 3, 4}, {5, 6, 7}}));

  std::vector<double> list = {10, 20};
  double scalar = 1;
  ASSERT_TRUE(AddTo(VectorXd{{1, 2}}, list).ok());
  ASSERT_TRUE(AddTo(2.5, scalar).ok());
  EXPECT_THAT(list, ElementsAre(11, 22));
  EXPECT_EQ(scalar, 3.5);
}

TEST(ContainersTest, AMisfitChangesNothing) {
  std::vector<VectorXd> items = {VectorXd::Zero(2), VectorXd::Zero(2), VectorXd::Zero(1)};
  EXPECT_THAT(AddTo(TwoByThree(), items).ToString(), HasSubstr("does not fit items of 1 elements"));
  EXPECT_EQ(items[0], VectorXd::Zero(2));
  EXPECT_THAT(Error(To<Eigen::Matrix2d>(TwoByThree())), HasSubstr("a 2 x 2 matrix"));
  EXPECT_THAT(Error(To<VectorXd>(TwoByThree())), HasSubstr("a 2 x 1 matrix"));
  EXPECT_THAT(Error(To<double>(TwoByThree())), HasSubstr("float64[2, 3] does not fit a scalar"));
  EXPECT_THAT(Error(To<double>(Array())), HasSubstr("there is no array"));
  EXPECT_THAT(Error(To<MatrixXd>(Array::Copy<double>({1, 2}, {1, 1, 2}))), HasSubstr("two axes"));
  EXPECT_THAT(Error(To<MatrixXd>(Array::Copy<double>({1, 2}, {3}))), HasSubstr("16 bytes"));
}

TEST(ContainersTest, TypesWidenButNeverTruncate) {
  EXPECT_EQ(Ok(To<double>(3)), 3);
  EXPECT_EQ(Ok(To<std::complex<double>>(1.5F)), 1.5);
  EXPECT_THAT(Error(To<int64_t>(1.5)), HasSubstr("could lose"));
  EXPECT_THAT(Error(To<int32_t>(int64_t{1})), HasSubstr("could lose"));
  EXPECT_THAT(Error(To<double>(std::complex<float>(1, 2))), HasSubstr("could lose"));
}

}  // namespace
}  // namespace gradport::client

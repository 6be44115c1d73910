// The gradient of a sum of squares, from an installed gradport.

#include <Eigen/Core>
#include <iostream>

#include "gradport/client.h"

int main() {
  namespace gp = gradport::client;
  const Eigen::MatrixXd design{{1, 0}, {1, 1}, {1, 2}};
  const Eigen::VectorXd y{{1, 3, 4}};
  const Eigen::VectorXd b{{1, 2}};

  const gp::Client client = gp::Client::Connect().value();
  const gp::Model model =
      client.Compile({.source = "sum((y - X @ b)**2)", .data = {{"X", design}, {"y", y}}}).value();
  gp::Reply reply = model.ValueAndGradient({{"b", b}}).value();
  std::cout << gp::To<Eigen::VectorXd>(reply.gradient["b"]).value().transpose() << '\n';
}

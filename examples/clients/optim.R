# A logistic regression on R's own mtcars, maximised by optim. Usage: Rscript optim.R [HOST:PORT]
# RETICULATE_PYTHON names a Python that has the gradport package.

# Without conversion, this works whichever NumPy reticulate was built for.
gradport <- reticulate::import("gradport", convert = FALSE)
as_r <- reticulate::py_to_r

address <- commandArgs(trailingOnly = TRUE)
gp <- do.call(gradport$connect, as.list(address))
model <- gp$compile("
  data am, wt, hp
  param alpha, beta[2]
  am ~ bernoulli_logit(alpha + beta[0] * wt + beta[1] * hp)
", data = as.list(mtcars))

# optim asks for the value and the gradient separately, and one call gives both.
last <- list()
at <- function(theta) {
  if (!identical(theta, last$theta)) {
    result <- model$evaluate(as.list(theta), gradient = TRUE)
    gradient <- unlist(as_r(result$gradient$tolist()))
    last <<- list(theta = theta, value = as_r(result$value), gradient = gradient)
  }
  last
}

fit <- optim(
  numeric(as_r(model$ndim)), function(theta) at(theta)$value, function(theta) at(theta)$gradient,
  method = "BFGS", control = list(fnscale = -1, reltol = 1e-15, maxit = 1000)
)
print(data.frame(
  optim = fit$par, glm = coef(glm(am ~ wt + hp, binomial, mtcars)), row.names = as_r(model$names)
), digits = 8)
invisible(gp$close())

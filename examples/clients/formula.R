# A mixed model of lme4's sleepstudy: fitted, predicted and sampled. Usage: Rscript formula.R [HOST:PORT]
# RETICULATE_PYTHON names a Python that has the packages gradport and pandas.

gradport <- reticulate::import("gradport", convert = FALSE)
# Going through lists works whichever NumPy reticulate was built for.
as_vector <- function(array) unlist(reticulate::py_to_r(array$tolist()))

address <- commandArgs(trailingOnly = TRUE)
gp <- do.call(gradport$connect, as.list(address))

# Reticulate turns a logical NA into TRUE, and missing text into "NA". Factors keep their NAs.
as_table <- function(frame) {
  fragile <- sapply(frame, function(column) is.logical(column) || is.character(column))
  frame[fragile] <- lapply(frame[fragile], factor)
  frame
}

# The formula is a string.
model <- gp$formula("Reaction ~ Days + (1 | Subject)", data = as_table(lme4::sleepstudy))

fit <- model$fit()
new_rows <- list(Days = c(0, 10), Subject = c("308", "308"))
predicted <- as_vector(fit$predict(new_rows)$outputs[["response"]])

# Each array of draws has a row for each chain.
posterior <- model$sample(chains = 4, draws = 1000, seed = 1)
draws <- lapply(c("Intercept", "b_Days", "sd_Subject", "sigma"), function(name) {
  as_vector(posterior$draws[[name]])
})
later <- posterior$generate(list("response"), data = new_rows)$outputs[["response"]]
draws <- cbind(do.call(cbind, draws), matrix(as_vector(later), ncol = 2, byrow = TRUE))

estimates <- reticulate::py_to_r(fit$coefficients)
reference <- lme4::lmer(Reaction ~ Days + (1 | Subject), lme4::sleepstudy, REML = FALSE)
print(data.frame(
  row.names = c("(Intercept)", "Days", "Subject", "sigma", "day_0", "day_10"),
  lmer = c(
    lme4::fixef(reference), as.data.frame(lme4::VarCorr(reference))$sdcor,
    predict(reference, data.frame(new_rows))
  ),
  fit = c(
    sapply(estimates, `[[`, "estimate"), unlist(reticulate::py_to_r(fit$group_sd)),
    reticulate::py_to_r(fit$sigma), predicted
  ),
  posterior_mean = colMeans(draws),
  posterior_sd = apply(draws, 2, sd)
), digits = 7)
invisible(gp$close())

# Prints a simulated table, and what R makes of formulas over it, for against_r_test.cc and
# formula_test.py. Each line is a keyword and its values, between tabs. With an argument, it adds
# fits with group effects.

suppressMessages(for (name in c("splines", "survival", "MASS", "glmmTMB")) library(name, character.only = TRUE))
invisible(Sys.setlocale("LC_COLLATE", "C"))
say <- function(...) {
  spell <- function(x) if (is.character(x)) x else sprintf("%.17g", as.numeric(x))
  cat(paste(unlist(lapply(list(...), spell)), collapse = "\t"), "\n", sep = "")
}

set.seed(1)
n <- 150
pick <- function(values) sample(values, n, replace = TRUE)
d <- data.frame(
  x = rnorm(n), z = runif(n, 1, 9), w = runif(n, 0.5, 2), k = pick(1:6), year = pick(1990:2020),
  a = pick(c("p", "q", "r")), b = pick(c("Lo", "hi")), c = pick(c("s", "t", "u", "v")),
  flag = pick(c(TRUE, FALSE)), dose = pick(c(0.5, 1, 2.25, 1e-4)), `my var` = rnorm(n), check.names = FALSE
)
d$inner <- paste0(d$a, pick(1:3))                     # Nested in a.
d$holed <- ifelse(d$a == "q", "m", pick(c("m", "n", "o")))  # Some cells with a are empty.
d$sum <- d$x + 2 * d$z
eta <- 0.3 * d$x + 0.4 * (d$a == "q")
d$y <- 5 + eta + rnorm(n) * exp(0.2 * d$x)
d$heavy <- eta + rt(n, 3)
d$yes <- rbinom(n, 1, plogis(eta - 1))
d$answer <- c("no", "yes")[d$yes + 1]
d$wins <- rbinom(n, d$k, plogis(eta))
d$count <- rnbinom(n, mu = exp(1.5 + eta), size = 3)
d$sparse <- d$count * rbinom(n, 1, 0.7)
d$size <- rgamma(n, 4, 4 / exp(1 + eta))
d$cost <- d$size * rbinom(n, 1, 0.8)
d$share <- rbeta(n, 5 * plogis(eta), 5 * plogis(-eta))
d$grade <- as.character(cut(eta + rlogis(n), c(-Inf, -1, 1, Inf), c("low", "mid", "high")))
d$time <- ceiling(rexp(n, exp(eta)) * 5)
d$event <- rbinom(n, 1, 0.7)
d$site <- pick(1:15)
d$growth <- d$y + rnorm(15)[d$site] + rnorm(15)[d$site] * d$x + rnorm(30)[d$site + 15 * d$flag]
d$visits <- rpois(n, exp(1 + eta + rnorm(15, sd = 0.5)[d$site] + rnorm(15, sd = 0.5)[d$site] * d$flag)) * rbinom(n, 1, 0.8)
for (name in names(d)) say("column", name, class(d[[name]]), d[[name]])

design <- function(right) {
  text <- paste("y ~", right)
  fit <- suppressWarnings(lm(as.formula(text), d, x = TRUE))
  say("case", text)
  for (j in seq_along(coef(fit))) {
    if (is.na(coef(fit)[j])) say("aliased", colnames(fit$x)[j]) else say("design", colnames(fit$x)[j], fit$x[, j])
  }
}
for (right in c(
  "a * b * x", "a:b", "0 + a:b", "b:a + a", "a + a:x", "x:a - 1", "0 + x + x:a", "0 + a:b + c:a",
  "0 + x + a + b", "-1 + a * b + 1", "a * b - a", "a * b * c - a:b:c", "(a + b + x)^2", "(x + a + b + z)^3 - a:b",
  "a / b / x", "(a + b) / x", "a / (x + b)", "x + b %in% a", "(x + z) %in% (a + b)", "z:x + x:z + x:x",
  "a:b:c + b", "x:a:b + x:a", "a:x + b:x", "x - 0", "x + y",
  "a + inner", "inner + a", "a / inner", "a * holed", "holed:a:x", "x + z + sum", "sum + a * x + z", "k + factor(k)",
  "factor(k) + k + I(k^2)", "year + I(year^2) + I((year - 2000)^2)", "I(0 * x) + z", "flag + I(!flag)",
  "flag * a", "0 + flag", "flag:x", "(x > 0) + I(z < 3 | z >= 7 & k != 2)", "I(z > 100) + x",
  "I(a == 'q') + I(\"s\" != c) + I(c %in% c('t', 'u', 'none')) + I(k %in% 2:3)",
  "factor(dose) * b", "as.factor(k):x", "factor(flag)", "relevel(factor(a), ref = 'r') * b", "relevel(factor(k), 3)",
  "factor(c, levels = c('v', 'none', 's', 'u', 't'))", "factor(k %% 2, labels = c('even', 'odd'))",
  "interaction(a, holed)", "cut(z, c(0, 2.5, 5, Inf))", "cut(z, 3)", "cut(x, c(-Inf, 0, Inf))", "cut(k, c(1, 3, 6), right = FALSE, include.lowest = TRUE)",
  "cut(z, quantile(z), include.lowest = TRUE)", "`my var` * a + I(`my var`**2)",
  "log(z) + sqrt(z) + exp(-x/2) + log(z, base = 2) + log1p(k)", "I(-x^2) + I(2^-x) + I(z - (x - 1)) + I(z/(k * 1e5))",
  "I(k %/% 2) + I(2 * k %% 4) + round(z, 1) + ceiling(x) + as.integer(z) + as.numeric(factor(a))",
  "ifelse(x > 0, z, 0) + pmax(x, 0) + pmin(z, 4L) + plogis(x) + qnorm(w/3) + sin(2 * pi * z)",
  "scale(z) * a + scale(x, scale = FALSE) + scale(w, FALSE)", "I(z - mean(z)) + I(x > median(x)) + I(w/sd(w)/max(k))",
  "poly(x, 3)", "poly(year, 4) + poly(z, 1)", "poly(x, degree = 2, raw = TRUE)", "a * poly(x, 2)", "poly(log(z), 2) * a",
  "poly(x, 2) * poly(z, 3)", "poly(x, 2):b:poly(z, 2):w", "x + poly(x, 2)",
  "bs(z)", "bs(z, df = 6)", "splines::bs(z, knots = c(5, 3), degree = 2)", "bs(z, 5, degree = 1, intercept = TRUE)",
  "bs(z, df = 5, Boundary.knots = c(2, 8))", "bs(z, knots = c(4, 4, 6))", "bs(k, df = 7)", "b:bs(x, 4)",
  "ns(z, 1)", "ns(z, 2)", "ns(z, 3)", "ns(z, df = 6) * b", "0 + ns(z, 4, intercept = TRUE)",
  "ns(x, knots = quantile(x, c(0.3, 0.6)), Boundary.knots = c(-1, 1.5))"
)) design(right)

# The log likelihood and the fitted means, at R's estimates. Errors are from the observed information.
report <- function(request, estimates, fit, means, variances = NULL) {
  say("case", request)
  for (name in names(estimates)) say("estimate", name, estimates[[name]])
  for (name in names(variances)) say("error", name, sqrt(variances[[name]]))
  say("log_likelihood", logLik(fit))
  say("response", means)
}
by_glm <- function(text, family, link, weights = "") {
  d$weight <- if (weights == "") 1 else d[[weights]]
  fit <- glm(as.formula(text), get(family)(link), d, weights = weight)
  sigma <- if (family == "gaussian") c(sigma = sqrt(deviance(fit) / n))
  report(c(text, family, link, weights), c(coef(fit), sigma), fit, fitted(fit),
         if (paste(family, link) %in% c("binomial logit", "poisson log")) diag(vcov(fit)))
}
for (link in c("identity", "log", "inverse")) by_glm("y ~ x + a", "gaussian", link)
for (link in c("logit", "probit", "cloglog", "cauchit")) by_glm("yes ~ x + a", "binomial", link)
for (link in c("logit", "probit")) by_glm("cbind(wins, k - wins) ~ x + a", "binomial", link)
for (link in c("log", "sqrt", "identity")) by_glm("count ~ a + b", "poisson", link)
by_glm("log(size) ~ x", "gaussian", "identity")
by_glm("yes ~ a", "binomial", "log")
by_glm("factor(answer) ~ x", "binomial", "logit", "k")
by_glm("y > 5 ~ x", "binomial", "logit")
by_glm("count ~ x + offset(log(w)) + offset(z/10)", "poisson", "log", "w")

by_tmb <- function(text, name, family, weights = "", zeros = "", dispersion = "") {
  d$weight <- if (weights == "") 1 else d[[weights]]
  fit <- glmmTMB(as.formula(text), d, family, weights = weight, ziformula = as.formula(if (zeros == "") "~0" else zeros),
                 dispformula = as.formula(if (dispersion == "") "~1" else dispersion))
  prefixed <- function(prefix, x) setNames(x, sprintf("%s%s", prefix, names(x)))
  spread <- if (dispersion != "") prefixed("disp~", fixef(fit)$disp) else switch(name,
    gaussian = c(sigma = sigma(fit)), gamma = c(shape = 1 / sigma(fit)^2), nbinom2 = , beta = c(dispersion = sigma(fit)),
    student = c(sigma = sigma(fit), df = unname(family_params(fit))))
  report(c(text, name, family$link, weights, zeros, dispersion), c(fixef(fit)$cond, prefixed("zi~", fixef(fit)$zi), spread),
         fit, predict(fit, type = "response"), diag(vcov(fit)$cond))
}
by_tmb("y ~ x", "gaussian", gaussian(), "w")
by_tmb("count ~ x + a", "nbinom2", nbinom2())
by_tmb("count ~ a", "nbinom2", nbinom2("sqrt"), dispersion = "~ b")
by_tmb("size ~ x + a", "gamma", Gamma("log"))
by_tmb("size ~ a", "gamma", Gamma("inverse"), dispersion = "~ x")
by_tmb("share ~ x + a", "beta", beta_family())
by_tmb("share ~ x", "beta", beta_family("probit"), dispersion = "~ z")
by_tmb("heavy ~ x + a", "student", t_family())
by_tmb("sparse ~ x", "poisson", poisson(), zeros = "~ 1")
by_tmb("sparse ~ x", "nbinom2", nbinom2(), "w", zeros = "~ b + z")
by_tmb("cbind(wins, k - wins) ~ x", "binomial", binomial(), zeros = "~ 1")
by_tmb("cost ~ x", "gamma", ziGamma("log"), zeros = "~ a")

for (link in c("logit", "probit")) {
  text <- "factor(grade, levels = c('low', 'mid', 'high')) ~ x + a"
  fit <- polr(as.formula(text), d, weights = k, method = if (link == "logit") "logistic" else link)
  report(c(text, "ordinal", link, "k"), c(coef(fit), fit$zeta), fit, t(fitted(fit)))
}

by_coxph <- function(text, weights = "") {
  d$weight <- if (weights == "") 1 else d[[weights]]
  fit <- coxph(as.formula(text), d, weights = weight, x = TRUE, robust = FALSE)
  known <- !is.na(coef(fit))
  report(c(text, "", "", weights), coef(fit)[known], fit, exp(fit$x[, known] %*% coef(fit)[known]),
         diag(vcov(fit))[known])
}
by_coxph("Surv(time, event) ~ x + a")
by_coxph("Surv(size, event == 1) ~ 0 + a * x")
by_coxph("Surv(time, event) ~ x + z + a + strata(a, b)", "w")

if (length(commandArgs(TRUE)) > 0) {
  by_tmb("growth ~ x + a + (1 | site/flag) + (0 + x | site)", "gaussian", gaussian())
  by_tmb("visits ~ x + (flag | site)", "poisson", poisson(), zeros = "~ 1")
}

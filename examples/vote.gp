# Who expects to vote for Dole rather than Clinton in 1996: a logistic regression.
# X has one row a respondent, and vote is 1 for Dole.
data X, vote
param alpha, beta[cols(X)]

eta = alpha + X @ beta
vote ~ bernoulli_logit(eta)
output probability = sigmoid(eta)

# Who expects to vote for Dole rather than Clinton in 1996: a logistic regression.
data vote, selfLR, PID, age, educ, income
param alpha, beta[5]

X = stack([selfLR, PID, age, educ, income], axis=1)
eta = alpha + X @ beta
vote ~ bernoulli_logit(eta)
output probability = sigmoid(eta)

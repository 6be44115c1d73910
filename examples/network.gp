# A regression by a neural network with one hidden layer. The priors are weight decay, and keep the
# weights finite. There are many local maxima: a job can try many starts.
data x1, x2, x3, y
param W[3, 8], b[8], w[8], alpha, sigma <lower=0>

output fitted = alpha + tanh(stack([x1, x2, x3], axis=1) @ W + b) @ w
W ~ std_normal()
b ~ std_normal()
w ~ std_normal()
y ~ normal(fitted, sigma)

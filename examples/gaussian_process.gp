# Gaussian-process regression with noise, and its mean at the points x_new.
data x, y, x_new
param amplitude <lower=0>, length <lower=0>, noise <lower=0>

K = gp_exp_quad_cov(x, amplitude, length) + noise**2 * eye(len(x))
y ~ multi_normal(zeros(len(x)), K)
output smooth = gp_exp_quad_cov(x_new, x, amplitude, length) @ solve(K, y)

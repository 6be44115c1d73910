# A mixture of K normals. Ordering the means tells the components apart.
data y, K
param weight[K] <simplex>, mu[K] <ordered>, sigma[K] <lower=0>

joint = log(weight) + normal_lpdf(y[:, None], mu, sigma)
target += logsumexp(joint, axis=1)
output membership = softmax(joint, axis=1)

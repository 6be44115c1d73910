# Royle's N-mixture: repeated counts at sites, one row for each visit. A missed visit is NA.
data site, forest, wind, count
param abundance, forest_effect, detection, wind_effect

sites = groups(site)
N = arange(51)  # How many animals a site may hold.
y = count[:, None]
seen = binomial_logit_lpmf(y, N, detection + wind_effect * wind[:, None])
visit = where(isnan(y), 0, where(y <= N, seen, -inf))
cover = segment_mean(forest, sites)  # The same in all of a site's rows.
joint = poisson_log_lpmf(N, abundance + forest_effect * cover[:, None]) + segment_sum(visit, sites)
target += logsumexp(joint, axis=1)
output animals = softmax(joint, axis=1) @ N

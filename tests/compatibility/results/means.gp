data y, arm, w
param a[levels(arm)]
target += w * normal_lpdf(y, a[arm], 1)
output gap = a["b"] - a["a"]

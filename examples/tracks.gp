# Animals that rest or travel: a hidden Markov model of the length and turning angle of each step.
# tracks.csv is simulated, by simulate.py.
data animal, step, turn
param mean_step[2] <positive_ordered>, shape[2] <lower=0>, kappa[2] <lower=0>
param stay[2] <lower=0, upper=1>

transition = [[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]]
emissions = (gamma_lpdf(step[:, None], shape, shape / mean_step)
             + von_mises_lpdf(turn[:, None], 0, kappa))
target += hmm_marginal(emissions, transition, [0.5, 0.5], animal)
output travelling = hmm_states(emissions, transition, [0.5, 0.5], animal)[:, 1]

// The integral of c^n exp(kappa c) / pi over the angles from `start` to pi, where
// c = cos(angle) - cos(start) and n is from 0 to 3. From 0 it is derivative n of
// exp(-kappa) I(0, kappa). Gauss's rule of 32 points covers the angles where kappa c is above -46.
__attribute__((noinline))
real gp_arc_moment(real kappa, real start, real n) {
  // The nodes below 1/2, and their weights.
  const double rule[][2] = {
      {0.0013680690752592183, 0.003509305004735048}, {0.007194244227365833, 0.008137197365452835},
      {0.017618872206246784, 0.01269603265463103}, {0.03254696203113015, 0.017136931456510716},
      {0.05183942211697394, 0.02141794901111334}, {0.07531619313371501, 0.025499029631188087},
      {0.1027581020160288, 0.029342046739267772}, {0.13390894062985517, 0.032911111388180925},
      {0.1684778665348924, 0.03617289705442425}, {0.20614212137961885, 0.039096947893535156},
      {0.2465500455338853, 0.041655962113473374}, {0.2893243619346823, 0.043826046502201906},
      {0.33406569885893617, 0.045586939347881945}, {0.38035631887393145, 0.04692219954040228},
      {0.42776401920860174, 0.04781936003963743}, {0.4758461671561308, 0.0482700442573639}};
  const double rest_of_pi = 1.2246467991473532e-16;
  const real height = sin(0.5 * start);
  const real end = height * height + 23 / fabs(kappa);
  const real width = end < 1 ? 2 * asin(sqrt(end)) - start : (M_PI - start) + rest_of_pi;
  real sum = 0;
  for (int k = 0; k < 32; ++k) {
    const real half_step = 0.5 * (k % 2 == 0 ? rule[k / 2][0] : 1 - rule[k / 2][0]) * width;
    const real c = -2 * sin(start + half_step) * sin(half_step);
    const real power = n > 2 ? c * c * c : n > 1 ? c * c : n > 0 ? c : (real)1;
    sum += rule[k / 2][1] * power * exp(kappa * c);
  }
  return n > 3 ? (real)NAN : sum * width * M_1_PI;
}

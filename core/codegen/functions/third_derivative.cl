// A program that calls this has jets of three infinitesimals.
real gp_third_derivative(real x) { return x; }

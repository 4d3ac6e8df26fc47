// Cumulative distributions, good to about 1e-12 at moderate degrees of freedom.
#pragma once

namespace dprime {

double chi_square_cdf(double value, double df);
double noncentral_f_cdf(double value, double df1, double df2, double noncentrality);
double noncentral_t_cdf(double value, double df, double mean);

}  // namespace dprime

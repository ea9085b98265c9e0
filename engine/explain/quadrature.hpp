#pragma once

// Gauss-Legendre quadrature with bit-identical results on all platforms.

#include <cstddef>
#include <vector>

namespace weald {

struct QuadraturePoint {
  double abscissa;
  double complement;  ///< 1 - abscissa, to full precision.
  double weight;
};

/// Returns the rule on [0, 1], which is exact for polynomials of degree below 2 * point_count.
std::vector<QuadraturePoint> compute_gauss_legendre_rule(std::size_t point_count);

}  // namespace weald

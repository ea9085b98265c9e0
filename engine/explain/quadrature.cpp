#include "explain/quadrature.hpp"

#include <numbers>
#include <utility>

namespace weald {
namespace {

/// Computes the cosine by its Taylor series, since std::cos differs between platforms in the last
/// bit. `angle` must be at most pi / 2.
double portable_cos(double angle) {
  double sum = 1;
  for (int power = 24; power > 0; power -= 2) sum = 1 - sum * angle * angle / (power * (power - 1));
  return sum;
}

struct LegendreResult {
  double value;
  double derivative;
};

LegendreResult evaluate_legendre(std::size_t degree, double x) {
  double value = x;
  double previous_value = 1;
  for (std::size_t step = 2; step <= degree; ++step) {
    const auto k = static_cast<double>(step);
    previous_value = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * previous_value) / k);
  }
  return {value, static_cast<double>(degree) * (previous_value - x * value) / ((1 - x) * (1 + x))};
}

}  // namespace

std::vector<QuadraturePoint> compute_gauss_legendre_rule(std::size_t point_count) {
  // The initial estimate has two correct digits, and each Newton step doubles that number.
  constexpr int kNewtonSteps = 5;
  std::vector<QuadraturePoint> points(point_count);
  for (std::size_t i = 0; 2 * i < point_count; ++i) {
    double x = portable_cos(std::numbers::pi * (static_cast<double>(i) + 0.75) /
                            (static_cast<double>(point_count) + 0.5));
    for (int step = 0; step < kNewtonSteps; ++step) {
      const auto [value, derivative] = evaluate_legendre(point_count, x);
      x -= value / derivative;
    }
    const double derivative = evaluate_legendre(point_count, x).derivative;
    const double weight = 1 / ((1 - x) * (1 + x) * derivative * derivative);
    points[i] = {(1 - x) / 2, (1 + x) / 2, weight};
    points[point_count - 1 - i] = {(1 + x) / 2, (1 - x) / 2, weight};
  }
  return points;
}

}  // namespace weald

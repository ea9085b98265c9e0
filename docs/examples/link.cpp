// Trains a forest on two interleaved stripes, saves it, and predicts from the saved copy.

#include <iostream>
#include <vector>
#include <weald/weald.hpp>

int main() try {
  std::vector<float> x;
  std::vector<int> y;
  for (int row = 0; row < 400; ++row) {
    x.insert(x.end(), {static_cast<float>(row), static_cast<float>(row % 7)});
    y.push_back(row / 100 % 2);
  }
  const weald::Dataset data(weald::MatrixView::row_major(x.data(), 400, 2), weald::Classes(y));
  const auto [forest, oob] = weald::train(data, {.trees = 200, .seed = 1});
  std::cout << "out-of-bag error: " << oob->metrics->error << '\n';
  forest.save("stripes.weald");

  const auto loaded = weald::Forest::load("stripes.weald");
  const std::vector<float> row{150, 3};
  std::cout << "class: " << loaded.predict(weald::MatrixView::one_row(row))[0] << '\n';
} catch (const weald::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

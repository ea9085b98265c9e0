#pragma once

// The per-worker state that the splitters for large and small nodes share.

#include <memory>

#include "train/split/candidate_encoder.hpp"
#include "train/split/feature_sampler.hpp"
#include "train/split/median_splitter.hpp"
#include "train/split/varying_features.hpp"

namespace weald {

struct SplitWorkspace {
  explicit SplitWorkspace(const TrainingContext& context)
      : feature_sampler(context.data.schema.features),
        reader(context),
        varying_features(context, reader),
        encoder(context, reader),
        statistics(context) {
    if (context.criterion.has_median_leaves)
      median_splitter = std::make_unique<MedianSplitter>(context, reader, encoder, statistics);
  }

  FeatureSampler feature_sampler;
  CodeReader reader;
  VaryingFeatures varying_features;
  CandidateEncoder encoder;
  NodeStatistics statistics;
  std::unique_ptr<MedianSplitter> median_splitter;  ///< Only with median leaves.
};

}  // namespace weald

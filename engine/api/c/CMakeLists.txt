# The sources of the C API, which is part of the weald library.
target_sources(weald PRIVATE
  anomaly.cpp
  dataset.cpp
  errors.cpp
  explain.cpp
  forest.cpp
  handles.cpp
  matrix.cpp
  options.cpp
  prediction.cpp
  proximities.cpp
  standard_errors.cpp
  survival.cpp
  table.cpp
  training.cpp
  tuning.cpp
  uncertainty.cpp)

# Measures ranger as worker.py measures the other libraries, and reports in the same way.
#
#   Rscript ranger.R DIRECTORY TASK COLUMNS TREES FEATURES LEAF DEPTH SEED THREADS MEASURES_ALL_STAGES
#
# Differences: classification uses hard voting, and min.node.size applies to split nodes, not
# leaves. min.node.size is set so that a node needs twice min_samples_leaf rows to split.
# R has no float32, so the input is converted to doubles before anything is measured.

suppressMessages(library(ranger))
arguments <- commandArgs(trailingOnly = TRUE)
directory <- arguments[1]
regression <- arguments[2] == "regression"
job <- as.list(as.integer(arguments[-(1:2)]))
names(job) <- c(
  "column_count", "tree_count", "max_features", "min_samples_leaf", "max_depth", "seed",
  "thread_count", "measures_all_stages"
)
supervisor <- file("stdin", "r")

report_and_wait <- function(stage, ...) {
  metrics <- c(...)
  pairs <- sprintf(', "%s": %.17g', names(metrics), metrics)
  cat('\nbenchmark: {"stage": "', stage, '"', pairs, "}\n", sep = "")
  flush(stdout())
  invisible(readLines(supervisor, 1))
}

time_call <- function(callback) {
  start_time <- as.numeric(Sys.time())
  callback()
  as.numeric(Sys.time()) - start_time
}

measure_median_seconds <- function(callback, times = numeric()) {
  while (sum(times) < 0.15) times <- c(times, time_call(callback))
  median(times)
}

read_array <- function(name, bytes) {
  path <- file.path(directory, name)
  readBin(path, "numeric", file.size(path) / bytes, bytes)
}

read_matrix <- function(name) {
  x <- matrix(read_array(name, 4), ncol = job$column_count, byrow = TRUE)
  colnames(x) <- paste0("x", seq_len(job$column_count))
  x
}

x_train <- read_matrix("x_train")
x_test <- read_matrix("x_test")
y_train <- if (regression) read_array("y_train", 8) else factor(read_array("y_train", 8))

train_forest <- function(x, y, tree_count) {
  ranger(
    x = x, y = y, num.trees = tree_count, mtry = job$max_features,
    min.node.size = 2 * job$min_samples_leaf - 1, max.depth = job$max_depth,
    oob.error = FALSE, num.threads = job$thread_count, verbose = FALSE,
    seed = job$seed + 1 # 0 selects a random seed
  )
}
fit <- function() forest <<- train_forest(x_train, y_train, job$tree_count)

warmup_rows <- seq_len(min(64, nrow(x_train)))
invisible(suppressWarnings(
  train_forest(x_train[warmup_rows, , drop = FALSE], y_train[warmup_rows], 2)
))
invisible(gc())
report_and_wait("fit")
first_seconds <- time_call(fit)
report_and_wait("refit", fit = first_seconds)
report_and_wait("predict", fit = measure_median_seconds(fit, first_seconds))

predicted <- predict(forest, x_test, num.threads = job$thread_count, verbose = FALSE)$predictions
if (!regression) predicted <- as.numeric(levels(predicted))[predicted]
writeBin(predicted, file.path(directory, "predictions"))
report_and_wait("load")

if (job$measures_all_stages) {
  path <- file.path(directory, "ranger.model")
  saveRDS(forest, path, compress = FALSE)
  report_and_wait(
    "finish", size = file.size(path), load = measure_median_seconds(function() readRDS(path))
  )
}
report_and_wait("end")

# Prints the median seconds that ranger takes to predict standard errors by the infinitesimal
# jackknife, without its training time.
#
#   Rscript ranger_standard_errors.R DIRECTORY TASK COLUMNS TREES THREADS REPEATS

suppressMessages(library(ranger))
arguments <- commandArgs(trailingOnly = TRUE)
job <- as.list(as.integer(arguments[-(1:2)]))
names(job) <- c("column_count", "tree_count", "thread_count", "repeat_count")
read_features <- function(name) {
  path <- file.path(arguments[1], name)
  x <- matrix(readBin(path, "numeric", file.size(path) / 4, 4), ncol = job$column_count, byrow = TRUE)
  colnames(x) <- paste0("x", seq_len(job$column_count))
  x
}
x_train <- read_features("x_train")
x_test <- read_features("x_test")
y <- readBin(file.path(arguments[1], "y_train"), "numeric", nrow(x_train))
is_classification <- arguments[2] != "regression"
forest <- ranger(
  x = x_train, y = if (is_classification) factor(y) else y, probability = is_classification,
  num.trees = job$tree_count, keep.inbag = TRUE, num.threads = job$thread_count, verbose = FALSE,
  seed = 1
)
cat(median(replicate(job$repeat_count, system.time(suppressWarnings(
  predict(forest, x_test, type = "se", se.method = "infjack", num.threads = job$thread_count)
))[["elapsed"]])), "\n")

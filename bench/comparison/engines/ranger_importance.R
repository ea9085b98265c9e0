# Prints the seconds that ranger takes to fit with out-of-bag scores, and then with permutation
# importance as well. ranger cannot compute importance for an already trained forest.
#
#   Rscript ranger_importance.R DIRECTORY TASK COLUMNS TREES FEATURES LEAF THREADS

suppressMessages(library(ranger))
arguments <- commandArgs(trailingOnly = TRUE)
job <- as.list(as.integer(arguments[-(1:2)]))
names(job) <- c("column_count", "tree_count", "max_features", "min_samples_leaf", "thread_count")
paths <- file.path(arguments[1], c("x_train", "y_train"))
x <- matrix(
  readBin(paths[1], "numeric", file.size(paths[1]) / 4, 4), ncol = job$column_count, byrow = TRUE
)
colnames(x) <- paste0("x", seq_len(job$column_count))
y <- readBin(paths[2], "numeric", nrow(x))
if (arguments[2] != "regression") y <- factor(y)

for (importance in c("none", "permutation")) {
  cat(system.time(ranger(
    x = x, y = y, num.trees = job$tree_count, mtry = job$max_features,
    min.node.size = 2 * job$min_samples_leaf - 1,
    importance = importance, num.threads = job$thread_count, verbose = FALSE, seed = 1
  ))[["elapsed"]], "\n")
}

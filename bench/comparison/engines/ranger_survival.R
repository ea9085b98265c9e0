# Fits a survival forest for each split of a table, and prints a line for each: the seconds that the
# fit takes, then the risk score of each test row.
#
#   Rscript ranger_survival.R TABLE SPLITS TREES THREADS
#
# TABLE is a CSV file of the event, the time and the features. SPLITS has a 0/1 column for each
# split, with 1 for a test row.

suppressMessages(library(ranger))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], header = FALSE)
splits <- read.csv(arguments[2], header = FALSE)
thread_count <- as.integer(arguments[4])

for (split in seq_along(splits)) {
  is_test <- splits[[split]] == 1
  # A matrix of times and events, unlike Surv(), does not need the package survival.
  seconds <- system.time(forest <- ranger(
    x = table[!is_test, -(1:2), drop = FALSE], y = as.matrix(table[!is_test, 2:1]),
    num.trees = as.integer(arguments[3]), num.threads = thread_count, oob.error = FALSE,
    verbose = FALSE, seed = split
  ))[["elapsed"]]
  hazards <- predict(forest, table[is_test, ], num.threads = thread_count, verbose = FALSE)$chf
  cat(seconds, format(rowSums(hazards), digits = 15), "\n")
}

# Arguments: a folder with data.csv, and a formula without its strata.
# Prints one line before the timed call and its seconds after, then writes the standard errors.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(file.path(arguments[1], "data.csv"))
formula <- as.formula(paste(arguments[2], "+ strata(set)"))
cat("ready\n")
flush(stdout())
started <- Sys.time()
errors <- sqrt(diag(vcov(clogit(formula, data))))
cat(as.numeric(Sys.time() - started, units = "secs"), "\n")
flush(stdout())
writeBin(unname(errors), file.path(arguments[1], "errors"))

# Arguments: a folder with X (by rows) and y, then the rows and the columns.
# Prints one line before the timed call and its seconds after, then writes the limits.
suppressMessages(library(MASS))
arguments <- commandArgs(trailingOnly = TRUE)
file <- function(name) file.path(arguments[1], name)
n <- as.integer(arguments[2])
p <- as.integer(arguments[3])
X <- matrix(readBin(file("X"), "double", n * p), n, p, byrow = TRUE)
y <- readBin(file("y"), "double", n)
fit <- glm(y ~ X, family = binomial)
if (n < 1000) invisible(suppressMessages(confint(fit)))  # A first call also compiles.
cat("ready\n")
flush(stdout())
started <- Sys.time()
limits <- suppressMessages(confint(fit))
cat(as.numeric(Sys.time() - started, units = "secs"), "\n")
flush(stdout())
writeBin(c(t(limits)), file("limits"))

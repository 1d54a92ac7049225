# Fit with glmnet. See external.py for the arguments.
suppressMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
in_folder <- function(name) file.path(arguments[1], name)
read <- function(name, type = "double") readBin(in_folder(name), type, file.size(in_folder(name)) / 4)
numbers <- as.numeric(arguments[-1])
shape <- numbers[1:2]
multinomial <- numbers[3] > 2

# R users hold X by columns, so that conversion is not timed.
X <- if (file.exists(in_folder("indptr"))) {
  sparseMatrix(j = read("indices", "integer"), p = read("indptr", "integer"), x = read("values"),
               dims = shape, index1 = FALSE)
} else {
  matrix(read("values"), shape[1], shape[2], byrow = TRUE)
}
y <- factor(read("y"))
alphas <- read("alphas")
glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000)  # never end the path early

cat("ready\n")
flush(stdout())
start <- Sys.time()
fit <- glmnet(X, y, family = if (multinomial) "multinomial" else "binomial", alpha = numbers[4],
              lambda = alphas, thresh = numbers[5], standardize = FALSE, maxit = 1e7)
cat(difftime(Sys.time(), start, units = "secs"), "\n")
flush(stdout())

weights <- if (multinomial) do.call(rbind, coef(fit)) else coef(fit)
writeBin(as.vector(as.matrix(weights)), in_folder("weights"))

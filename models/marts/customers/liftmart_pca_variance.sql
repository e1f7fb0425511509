-- For pca_kmeans, the variance that each principal component explains.
{{ liftmart.findings('explained_variance') }}

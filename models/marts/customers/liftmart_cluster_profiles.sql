-- For pca_kmeans, the 10 features that most set each cluster apart.
{{ liftmart.findings('cluster_profiles') }}

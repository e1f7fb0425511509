-- For pca_kmeans, how the takers' effects change with 10, 20 and 30 clusters.
{{ liftmart.findings('cluster_stability') }}

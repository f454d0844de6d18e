"""OpenSearch and Elasticsearch, over plain HTTP."""

# Refreshing this cluster crashes the sample provider.

terraform {
  required_providers {
    sample = {
      source  = "hashicorp/sample"
      version = "1.6.0"
    }
  }
}

resource "sample_cluster" "main" {
  name = "demo"
  zone = "north"
}

variable "kubernetes_version" {
  type = string
}

# Stands in for a resource such as aws_eks_cluster, and needs no provider. labctl
# really restarts the lab's API server, controller manager and scheduler.
resource "terraform_data" "control_plane" {
  triggers_replace = var.kubernetes_version

  provisioner "local-exec" {
    interpreter = ["labctl", "control-plane"]
    command     = var.kubernetes_version
  }
}

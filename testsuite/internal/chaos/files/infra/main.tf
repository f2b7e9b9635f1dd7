resource "terraform_data" "change" {
  provisioner "local-exec" {
    command = "gate apply && echo 'end apply' >>\"$CHAOS_DIR/work.log\""
  }
}

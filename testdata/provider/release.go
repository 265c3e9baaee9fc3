package main

const release = "1.6.0"

// Downloads the private Python environment that the Cervipath extension grades with. It takes about 1 GB.
//
//   QuPath script set_up_python.groovy
println "Cervipath's engine is ${qupath.ext.cervipath.Cervipath.setUpPython()}"

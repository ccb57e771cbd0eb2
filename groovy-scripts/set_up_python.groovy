// Downloads the private Python environment that the Cervipath extension measures, trains and grades with. It takes about 1 GB.
//
//   QuPath script set_up_python.groovy
import qupath.ext.cervipath.Cervipath

println "Cervipath's engine is ${Cervipath.setUpPython()}"

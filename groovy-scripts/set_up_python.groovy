// Downloads the private Python environment that the Cervipath extension grades with. It takes about 1 GB.
// With `training`, it adds the libraries that train a network, which take 1 GB more, or 6 GB for a GPU.
//
//   QuPath script set_up_python.groovy [--args training]
import qupath.ext.cervipath.Cervipath

if (args && args as List != ['training']) throw new IllegalArgumentException('Give --args training, or nothing.')
println "Cervipath's engine is ${Cervipath.setUpPython()}"
if (args) Cervipath.setUpTraining()

// Runs scripts as the script editor does, several in one launch. Arguments: a JSON list of runs, the report to write.
import qupath.lib.gui.scripting.QPEx
import qupath.lib.gui.scripting.languages.GroovyLanguage
import qupath.lib.scripting.ScriptParameters

def reports = GsonTools.instance.fromJson(new File(args[0]).getText('UTF-8'), List).collect { run ->
    def output = new StringWriter()
    def project = run.open ? ProjectIO.loadProject(new File(run.open), BufferedImage) : null
    def image = project?.imageList?.first()?.readImageData()
    // As if the user had just done so, and not saved.
    image?.hierarchy?.annotationObjects?.findAll { it.classification == run.unclassify }*.setPathClass(null)
    def parameters = ScriptParameters.builder()
            .setScript(new File(run.script).getText('UTF-8')).setFile(run.unsaved ? null : new File(run.script))
            .setArgs(run.args as String[]).setProject(project).setImageData(image)
            .setDefaultImports(QPEx.coreClasses).setDefaultStaticImports([QPEx])
            .setWriter(output).setErrorWriter(new StringWriter()).useCompiled(true).build()
    try {
        GroovyLanguage.instance.execute(parameters)
        [output: output.toString(), error: '']
    } catch (Exception error) {
        [output: output.toString(), error: error.toString()]
    }
}
new File(args[1]).setText(GsonTools.instance.toJson(reports), 'UTF-8')

// A day's work in QuPath's window, which runs this on starting. Each check goes on from the last.
import java.util.concurrent.*
import javafx.application.Platform
import javafx.embed.swing.SwingFXUtils
import javafx.event.Event
import javafx.scene.control.*
import javafx.scene.input.*
import javafx.stage.*
import javax.imageio.ImageIO
import qupath.lib.gui.QuPathGUI
import qupath.lib.gui.prefs.PathPrefs
import qupath.lib.gui.viewer.tools.PathTools

def qupath = QuPathGUI.instance
def fx = { Closure action ->
    def task = new FutureTask(action as Callable)
    Platform.runLater(task)
    try { task.get(60, TimeUnit.SECONDS) } catch (ExecutionException failure) { throw failure.cause }
}
def all = { String selector -> Window.windows.collectMany { it.scene?.root?.lookupAll(selector) ?: [] } }
def node = { String id -> all("#$id")[0] }
def until = { Closure condition ->
    for (int tries = 0; !fx(condition); tries++) {
        assert tries < 400: fx { (all('#status') + all('#trouble') + all('#report'))*.text + Window.windows*.title }
        sleep 100
    }
}
def press = { String id ->
    until { node(id) && !node(id).disabled }
    Platform.runLater { node(id).fire() }
    fx {}
}
def type = { target, String key ->
    def code = KeyCode.getKeyCode(key.toUpperCase())
    Event.fireEvent(target, new KeyEvent(KeyEvent.KEY_PRESSED, KeyEvent.CHAR_UNDEFINED, key, code, false, false, false, false))
    Event.fireEvent(target, new KeyEvent(KeyEvent.KEY_TYPED, key, '', KeyCode.UNDEFINED, false, false, false, false))
    Event.fireEvent(target, new KeyEvent(KeyEvent.KEY_RELEASED, KeyEvent.CHAR_UNDEFINED, key, code, false, false, false, false))
}
def windowTitled = { String start -> Window.windows.find { it instanceof Stage && it.title?.startsWith(start) } }
def dialog = { all('.dialog-pane')[0] }
def answer = { String text ->
    until { dialog() }
    fx { dialog().lookupButton(dialog().buttonTypes.find { it.text == text }).fire() }
}
def picture = { String name, Closure window = { qupath.stage } ->
    sleep 1000
    def image = fx { SwingFXUtils.fromFXImage(window().scene.snapshot(null), null) }
    ImageIO.write(image, 'png', Files.createDirectories(work.resolve('pictures')).resolve(name + '.png').toFile())
}
def showTab = { int place -> fx { node('cervipath-tabs').selectionModel.select(place) } }
def shownEntry = { qupath.project.getEntry(qupath.imageData) }
def openCase = { String name ->
    showTab(0)
    until { node('cases').items.any { it.name() == name } }
    Platform.runLater {
        node('cases').with { selectionModel.select(items.find { it.name() == name }) }
        Event.fireEvent(node('cases'), new KeyEvent(KeyEvent.KEY_PRESSED, '', '', KeyCode.ENTER, false, false, false, false))
    }
    until { node('verdict').text.startsWith(name) }
}
def clipboard = { Clipboard.systemClipboard.string ?: '' }
def tick = { menu, String text -> menu.items.find { it.text == text }.selected = true }

Thread.start {
    try {
        def project = newProject('project')
        def (cone, curettings) = [addImage(project, 'S26-104 A.tif', 'high', 'S26-104'), addImage(project, 'S26-104 B.tif', 'benign', 'S26-104')]
        def low = addImage(project, 'S26-105.tif', 'low', 'S26-105')
        def headless = Cervipath.of(project)
        headless.gradeProject(headless.importModel(model)).check()
        cone.saveImageData(cone.readImageData().tap { it.hierarchy.addObject(marginAcross(cone)) })
        def ungraded = addImage(project, 'S26-106.tif', 'benign', 'S26-106')
        def tab = fx { qupath.analysisTabPane.tabs.find { it.text == 'Cervipath' } }
        def signOuts = { Log.of(cone).events('kind', 'sign_out') }
        fx {
            qupath.stage.with { (x, y, width, height) = [0d, 0d, 1440d, 900d] }
            qupath.project = project
            qupath.analysisTabPane.selectionModel.select(tab)
        }

        check('images with the defaults ask for neither a type nor saving') {
            assert PathPrefs.imageTypeSettingProperty().get() == PathPrefs.ImageTypeSetting.PROMPT
            ['S26-106', 'S26-105', 'S26-104'].each { openCase(it) }
            for (entry in [curettings, cone]) {
                Platform.runLater { qupath.openImageEntry(entry) }
                until { shownEntry() == entry && Log.of(entry).events('kind', 'opened') }
            }
            assert fx { !dialog() && !qupath.imageData.changed }
        }

        check('text that is copied before signing is marked as automatic') {
            press('case-copy')
            until { clipboard().startsWith('AUTOMATIC') }
        }

        check('a hold has a private note') {
            press('sign-hold')
            until { node('sign-private') }
            fx { node('sign-private').text = 'Would you look at the glands?' }
            answer('OK')
            until { node('notes').text.contains('glands?') && node('decision').text == 'Held.' }
        }

        check('the form takes parts, a carcinoma and a margin, and shows the text') {
            fx { type(qupath.viewer.view, 'j'); type(qupath.viewer.view, 'y') }
            picture('review')
            press('lesion-add')
            assert fx { qupath.toolManager.selectedTool == PathTools.BRUSH }
            fx { 2.times { node('sign-out').fire() } }
            until { node('sign-diagnosis') }
            assert fx { all('#sign-sign').size() == 1 && node('sign-sign').disabled }
            press('sign-part-add')
            fx {
                def (one, two) = node('sign-diagnosis').parent.parent.parent.children
                one.lookup('#sign-part-name').text = 'the cone'
                tick(one.lookup('#sign-part-slides'), cone.imageName)
                one.lookup('#sign-diagnosis').value = 'Invasive'
                tick(one.lookup('#sign-further'), 'HSIL (CIN3)')
                one.lookup('#sign-type').value = 'Squamous cell carcinoma'
                one.lookup('#sign-depth').text = 'deep'
                two.lookup('#sign-part-name').text = 'the curettings'
                tick(two.lookup('#sign-part-slides'), curettings.imageName)
                two.lookup('#sign-diagnosis').value = 'Cervicitis'
                def deep = all('#sign-margin').find { it.value == 'deep' }.parent.parent
                deep.lookup('#sign-status').value = 'cannot be assessed'
                deep.lookup('#sign-margin-reason').value = 'diathermy artefact'
            }
            until { all('#trouble').any { it.text.contains('not a length') } }
            fx { node('sign-depth').text = '2,5' }
            until { node('report').text.contains('Depth of invasion: 2.5 mm') }
            def text = fx { node('report').text }
            assert text.contains('Diagnosis of the curettings: Cervicitis') && text.contains('cannot be assessed (diathermy artefact)')
            assert !text.contains('glands?') && !text.contains('Endocervical')
            assert fx { node('questions').text.contains('leaves out') && node('sign-sign').disabled }
            picture('form') { windowTitled('Sign out') }
            fx { all('.check-box').find { it.text.startsWith('Endocervical margin: involved') }.selected = true }
            until { node('report').text.contains('Endocervical margin: involved by HSIL') }
        }

        check('a double click signs once') {
            def text = fx { node('sign-considered').selected = true; node('report').text }
            until { !node('sign-sign').disabled }
            fx { 2.times { node('sign-sign').fire() } }
            until { !windowTitled('Sign out') && node('signed').text }
            assert signOuts().size() == 1 && signOuts()[0].get('text').asString.startsWith(text + '\nSigned out by Dr A. Name')
        }

        check('the brush is put down') {
            assert fx { qupath.toolManager.selectedTool == PathTools.MOVE && !PathPrefs.autoSetAnnotationClassProperty().get() }
        }

        check('the text that is copied after signing is the signed one') {
            press('case-copy')
            until { clipboard() == signOuts()[0].get('text').asString }
        }

        check('an amendment needs its reason, and says that it is one') {
            press('sign-out')
            until { windowTitled('Amend') && node('report').text.startsWith('AMENDED') }
            assert fx { node('sign-considered').selected = true; node('sign-sign').disabled }
            fx { node('sign-reason').text = 'Deeper levels'; node('sign-depth').text = '3.5' }
            until { node('report').text.contains('3.5 mm') }
            picture('amendment') { windowTitled('Amend') }
            press('sign-sign')
            until { node('signed').text.startsWith('AMENDED REPORT. Reason: Deeper levels') && node('decision').text.contains('amended') }
            picture('amended')
        }

        check('an unexpected exception is shown') {
            press('lesion-add')
            press('case-next')
            until { shownEntry() == ungraded && !node('signed').text && qupath.toolManager.selectedTool == PathTools.MOVE }
            // A form with no parts is none that the pane could have saved.
            def draft = SlideFolder.of(ungraded).path().resolve('form.json')
            Disk.write(draft, '{}'.bytes)
            press('sign-out')
            until { all('#status').any { it.text.contains('failed unexpectedly') } }
            Disk.delete(draft)
        }

        check('a duplicate has its review') {
            openCase('S26-105')
            fx { node('sign-slide').items.find { it.text == 'LSIL (CIN1)' }.fire() }
            until { SlideStatus.of(low).own() }
            def copy = fx { project.addDuplicate(low, true) }
            showTab(0)
            until { Log.of(copy).events('kind', 'diagnosis') && node('cases').items.any { it.slides().size() == 2 && it.name() == 'S26-105' } }
            picture('cases')
        }

        check('the audit can be copied') {
            press('audit')
            until { node('audit-text')?.text }
            picture('audit') { node('audit-text').scene.window }
            def text = fx { node('audit-text').text }
            answer('Copy')
            until { clipboard() == text }
        }

        check('going back to the model before is one click') {
            def models = Cervipath.of(project).models()
            def before = models.chosen().get()
            Cervipath.of(project).importModel(model)
            showTab(2)
            until { node('models-back').visible && node('facts').text.contains('Learnt from') }
            picture('teach')
            press('models-back')
            until { models.chosen().get() == before }
        }

        check('an undocked worklist follows the cases') {
            showTab(0)
            fx { tab.contextMenu.items[0].fire() }
            until { windowTitled('Cervipath') }
            Cervipath.of(project).reviewer('Dr B').signOut(ungraded, 'Negative', '', [:])
            until { node('cases').items.find { it.name() == 'S26-106' }.state().name() == 'SIGNED_OUT' }
        }

        check('the keys work in a detached viewer and in the undocked pane') {
            fx {
                qupath.viewerManager.setGridSize(1, 2)
                qupath.viewerManager.detachViewerFromGrid(qupath.viewer)
            }
            openCase('S26-104')
            def viewer = fx { qupath.viewer }
            assert fx { viewer.view.scene != qupath.stage.scene }
            def options = { qupath.overlayOptions.with { [showAnnotations, fillAnnotations, showDetections, showGrid, showTMAGrid] } }
            def before = fx(options)
            fx { type(viewer.view, 'h') }
            assert fx { node('finding-hide').selected } && fx(options) == before
            fx { type(node('findings'), 'h') }
            assert fx { !node('finding-hide').selected }
            fx { type(viewer.view, 'x') }
            until { Log.of(cone).events('action', 'dismissed') }
        }
    } catch (Throwable failure) {
        failure.printStackTrace()
        Runtime.runtime.halt(1)
    }
    Engine.bridge().close()
    Runtime.runtime.halt(0)
}

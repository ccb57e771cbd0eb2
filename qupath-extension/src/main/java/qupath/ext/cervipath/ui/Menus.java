package qupath.ext.cervipath.ui;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.nio.file.Files;
import java.util.List;
import javafx.scene.control.Menu;
import javafx.stage.Modality;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Places;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.engine.Resources;
import qupath.fx.dialogs.Dialogs;
import qupath.fx.dialogs.FileChoosers;
import qupath.fx.prefs.controlsfx.PropertyItemBuilder;
import qupath.lib.gui.QuPathGUI;

/** Extensions > Cervipath, and the preference. */
public final class Menus {

    private static final List<String> SCRIPTS = List.of(
            "measure_image", "measure_project", "set_up_classes", "train_classifier", "train_network", "grade_image", "grade_project",
            "import_results", "export_results", "score_patches", "detect_cells");

    private Menus() {}

    public static void install(QuPathGUI qupath, CervipathPane pane) {
        var scripts = new Menu(Text.of("menu.scripts"));
        for (var name : SCRIPTS) {
            var file = name + ".groovy";
            scripts.getItems().add(Controls.item(Text.of("script." + name), () -> qupath.getScriptEditor()
                    .showScript(file, new String(Resources.read("scripts/" + file), UTF_8))));
        }
        var importResults = Controls.item(Text.of("menu.import"), () -> importResults(pane));
        importResults.disableProperty().bind(qupath.projectProperty().isNull().or(pane.session().status.busy));
        var detectCells = Controls.item(Text.of("menu.cells"), pane::detectCells);
        detectCells.disableProperty().bind(importResults.disableProperty().or(qupath.imageDataProperty().isNull()));
        qupath.getMenu("Extensions>" + Text.of("name"), true)
                .getItems()
                .addAll(
                        Controls.item(Text.of("menu.pane"), pane::show),
                        importResults,
                        detectCells,
                        scripts,
                        Controls.item(Text.of("menu.log"), Menus::showLog));

        qupath.getPreferencePane()
                .getPropertySheet()
                .getItems()
                .add(new PropertyItemBuilder<>(Engine.location(), String.class)
                        .propertyType(PropertyItemBuilder.PropertyType.DIRECTORY)
                        .name(Text.of("preference"))
                        .description(Text.of("preference.help"))
                        .category(Text.of("name"))
                        .build());
    }

    static void showLog() {
        var log = Files.exists(Places.log()) ? new String(Disk.read(Places.log()), UTF_8) : "";
        Dialogs.showTextWindow(
                Dialogs.getPrimaryWindow(),
                Places.log().toString(),
                log.isBlank() ? Text.of("log.empty") : log,
                Modality.NONE,
                false);
    }

    private static void importResults(CervipathPane pane) {
        var folder =
                FileChoosers.promptForDirectory(Text.of("import.choose"), new File(System.getProperty("user.home")));
        if (folder != null) {
            pane.show();
            var api = pane.session().api();
            pane.session().status.run(progress -> {
                var batch = api.reportingTo(progress).importResults(folder.getPath());
                batch.check();
                return Text.of("import.done", batch.results().size(), batch.counts());
            });
        }
    }
}

package qupath.ext.cervipath.ui;

import java.io.File;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Python;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.fx.dialogs.Dialogs;
import qupath.fx.dialogs.FileChoosers;

/** Asking before anything is downloaded. */
final class FirstUse {

    private FirstUse() {}

    /** True if the user wants the download, or has pointed to an engine that is there already. */
    static boolean agrees() {
        var download = new ButtonType(Text.of("setup.download"), ButtonBar.ButtonData.OK_DONE);
        var existing = new ButtonType(Text.of("setup.existing"), ButtonBar.ButtonData.LEFT);
        var answer = Dialogs.builder()
                .title(Text.of("name"))
                .headerText(Text.of("setup.question"))
                .contentText(Text.of("setup.details"))
                .buttons(download, existing, ButtonType.CANCEL)
                .prefWidth(560)
                .showAndWait()
                .orElse(ButtonType.CANCEL);
        if (answer == existing) {
            var folder =
                    FileChoosers.promptForDirectory(Text.of("setup.choose"), new File(System.getProperty("user.home")));
            if (folder != null) {
                try {
                    Engine.location().set(Python.at(folder.getPath()).toString());
                    return true;
                } catch (CervipathException error) {
                    Dialogs.showErrorMessage(Text.of("name"), error.getMessage());
                }
            }
        }
        return answer == download;
    }
}

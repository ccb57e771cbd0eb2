package qupath.ext.cervipath;

import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.ui.CervipathPane;
import qupath.ext.cervipath.ui.Menus;
import qupath.lib.common.Version;
import qupath.lib.gui.QuPathGUI;
import qupath.lib.gui.extensions.QuPathExtension;

/** What QuPath loads from the jar. */
public final class CervipathExtension implements QuPathExtension {

    @Override
    public void installExtension(QuPathGUI qupath) {
        var pane = new CervipathPane(qupath);
        Cervipath.use(pane.workspace());
        Menus.install(qupath, pane);
    }

    @Override
    public String getName() {
        return Text.of("name");
    }

    @Override
    public String getDescription() {
        return Text.of("description");
    }

    @Override
    public Version getQuPathVersion() {
        return Version.parse("0.6.0");
    }
}
